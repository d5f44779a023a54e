import numpy as np
import pytest

import twin
from fem_models import Bridge, UserModel


@pytest.fixture(scope="session")
def z24():
    return Bridge.load("z24")


@pytest.fixture(scope="session")
def frame():
    """Beck and Au's two-storey frame: the model, and the arguments that pose their problem."""
    storey = 29.7e6  # closed over, as in a notebook cell

    def build(x1, x2):
        import openseespy.opensees as ops

        ops.model("basic", "-ndm", 1, "-ndf", 1)
        ops.node(0, 0.0)
        ops.fix(0, 1)
        for floor, (mass, factor) in enumerate([(16_531.0, x1), (16_131.0, x2)], start=1):
            ops.node(floor, 0.0, "-mass", mass)
            ops.uniaxialMaterial("Elastic", floor, factor * storey)
            ops.element("zeroLength", floor, floor - 1, floor, "-mat", floor, "-dir", 1)

    return UserModel(build), dict(
        reference=np.array([3.13, 9.83]),
        priors={
            "x1": twin.Prior("LogNormal", mu=0.51024, sigma=0.49787),
            "x2": twin.Prior("LogNormal", mu=0.16958, sigma=0.62667),
        },
        likelihood=lambda predicted, measured: -128 * (predicted**2 / measured**2 - 1) ** 2,
    )
