"""How likely the measurements are, given a step's outputs: ln f of each mode, then the unit shapes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.stats import chi2

from twin.results.base import Array

#: Takes the predicted and the measured frequencies in Hz, and gives each mode's log-likelihood.
type OwnLikelihood = Callable[[Any, Any], Any]


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Normal, with correlated frequencies and independent shape components. What is missing has no weight."""

    observed: Array
    #: (modes, modes): makes the frequencies' errors independent and of size 1.
    whitening: Array
    #: 1 / standard deviation, of each shape component.
    shape_weights: Array
    #: The logarithm of the density's constant, so that evidences can be compared.
    log_constant: float
    own: OwnLikelihood | None = None

    @classmethod
    def of(
        cls,
        frequencies: Array,
        covariance: Array,
        shapes: Array,
        shape_errors: Array,
        own: OwnLikelihood | None = None,
    ) -> Self:
        """`shapes` is (modes, sensors), and `shape_errors` each one's error as a fraction of its size."""
        there = np.ix_(*[np.flatnonzero(np.isfinite(frequencies))] * 2)
        whitening = np.zeros((len(frequencies), len(frequencies)))
        whitening[there] = np.linalg.inv(np.linalg.cholesky(covariance[there]))
        weights = np.where(np.isfinite(shapes), np.sqrt(shapes.shape[1]) / shape_errors[:, None], 0).ravel()
        scales = np.concatenate([[] if own else whitening.diagonal(), weights])
        constant = np.log(scales[scales > 0] / np.sqrt(2 * np.pi)).sum()
        return cls(np.nan_to_num(np.append(frequencies, shapes)), whitening, weights, float(constant), own)

    @property
    def measured(self) -> Array:
        """The indices of the modes whose frequency is there."""
        return np.flatnonzero(self.whitening.diagonal())

    @property
    def data(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("observed", "whitening", "shape_weights", "log_constant")
        }

    def _log(
        self, xp: Any, outputs: Any, observed: Any, whitening: Any, shape_weights: Any, log_constant: Any
    ) -> Any:
        modes, misfit = len(self.whitening), outputs - observed
        if self.own:
            total = self.own(xp.exp(outputs[..., self.measured]), xp.exp(observed[self.measured])).sum(
                axis=-1
            )
        else:
            total = -0.5 * ((misfit[..., None, :modes] * whitening).sum(axis=-1) ** 2).sum(axis=-1)
        if len(self.shape_weights):
            total -= 0.5 * ((misfit[..., modes:] * shape_weights) ** 2).sum(axis=-1)
        return total + log_constant

    def __call__(self, outputs: Array) -> Array:
        """The log-likelihood of each row of outputs."""
        return np.nan_to_num(self._log(np, outputs, **self.data), nan=-np.inf)

    def tensor(self, outputs: Any) -> Any:
        """The same in PyTensor, with the observations as data, so that new ones need no new compilation."""
        data = {
            name: pt.specify_shape(pm.Data(name, value), np.shape(value)) for name, value in self.data.items()
        }
        return self._log(pt, outputs, **data)

    def p_value(self, outputs: Array) -> float:
        """How often a new measurement would fit the frequencies in these outputs worse than the real one."""
        misfit = (outputs - self.observed)[:, : len(self.whitening)] @ self.whitening.T
        return float(chi2.sf((misfit**2).sum(axis=1), len(self.measured)).mean())
