"""Building a step's PyMC model. Sampling it is another module's job."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Apply, Op

from twin.updating.forward import Response
from twin.updating.likelihood import Likelihood
from twin.updating.surface import Surface
from twin.updating.unknowns import Unknowns


class _Call(Op):
    """A NumPy function of one vector, whose result has a known shape."""

    def __init__(self, function: Any, shape: tuple[int, ...], jacobian: "_Call | None" = None) -> None:
        self.function, self.shape, self.jacobian = function, shape, jacobian

    def make_node(self, values: Any) -> Apply:
        return Apply(self, [pt.as_tensor(values)], [pt.tensor(dtype="float64", shape=self.shape)])

    def perform(self, node: Apply, inputs: list[Any], outputs: list[list[Any]]) -> None:
        outputs[0][0] = np.ascontiguousarray(self.function(inputs[0]))

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        assert self.jacobian is not None
        return [cotangents[0] @ self.jacobian(inputs[0])]


@dataclass(frozen=True, eq=False)
class Step:
    """One inference: what is unknown, what it predicts, and what was seen."""

    unknowns: Unknowns
    response: Response
    likelihood: Likelihood

    def model(self, surface: Surface | None = None) -> pm.Model:
        """The PyMC model, on the reduced model itself or on a surface fitted to it."""
        with pm.Model(coords=self.unknowns.coordinates) as model:
            values = self.unknowns.variables()
            if surface:
                outputs = surface.tensor(values)
            else:
                shape = (len(self.likelihood.observed), len(self.unknowns.names))
                jacobian = _Call(self.response.jacobian, shape)
                outputs = _Call(lambda point: self.response(point[None])[0], shape[:1], jacobian)(values)
                pm.Deterministic("outputs", outputs)
            pm.Potential("likelihood", self.likelihood.tensor(outputs))
        return model
