import numpy as np
import pytest

#: Per cent, in three modes. The target's differ as another bridge's would.
SOURCE = {"H": (0, 0, 0), "span": (-1.0, -0.3, 0.0), "pier": (-1.0, -1.4, -0.6)}
TARGET = {"H": (0, 0, 0), "span": (-1.2, -0.4, -0.05), "pier": (-0.8, -1.3, -0.4)}


def _bridge(hertz, shifts, counts, noise, seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat(list(counts), list(counts.values()))
    changes = np.array([shifts[label] for label in labels]) + rng.uniform(-0.75, 0.75, (len(labels), 1))
    return np.array(hertz) * np.exp((changes + rng.normal(0, noise, changes.shape)) / 100), labels


@pytest.fixture(scope="session")
def source():
    """`source()` gives (rows, labels); `source(H=50, span=9)` other counts; `shifts` adds classes."""

    def make(shifts=(), noise=0.05, seed=0, **counts):
        counts = counts or {"H": 100, "span": 60, "pier": 60}
        return _bridge((4.0, 5.0, 10.0), SOURCE | dict(shifts), counts, noise, seed)

    return make


@pytest.fixture(scope="session")
def target():
    """Like `source`, on another bridge."""

    def make(shifts=(), noise=0.05, seed=1, **counts):
        counts = counts or {"H": 100, "span": 60, "pier": 60}
        return _bridge((3.0, 6.5, 8.0), TARGET | dict(shifts), counts, noise, seed)

    return make
