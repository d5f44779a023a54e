"""How likely the measurements are, given a step's outputs: ln f of each mode, then the unit shapes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.linalg import block_diag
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
    def measured(self) -> np.ndarray:
        """The indices of the modes whose frequency is there."""
        return np.flatnonzero(self.whitening.diagonal())

    @cached_property
    def weighting(self) -> Array:
        """The matrix that turns a misfit into independent errors of size 1."""
        matrix = block_diag(self.whitening, np.diag(self.shape_weights))
        return matrix[matrix.any(axis=1)]

    def _of_own(self, xp: Any, outputs: Any) -> Any:
        assert self.own
        predicted, measured = xp.exp(outputs[..., self.measured]), np.exp(self.observed[self.measured])
        shapes = (outputs - self.observed)[..., len(self.whitening) :] * self.shape_weights
        total = self.own(predicted, measured).sum(axis=-1)
        return total - 0.5 * (shapes**2).sum(axis=-1) if len(self.shape_weights) else total

    def __call__(self, outputs: Array) -> Array:
        """The log-likelihood of each row of outputs."""
        if self.own:
            total = self._of_own(np, outputs)
        else:
            total = -0.5 * (((outputs - self.observed) @ self.weighting.T) ** 2).sum(axis=-1)
        return np.where(np.isnan(total), -np.inf, total + self.log_constant)

    def tensor(self, outputs: Any) -> Any:
        """The same in PyTensor, without the constant."""
        if self.own:
            return self._of_own(pt, outputs)
        return -0.5 * ((self.weighting @ (outputs - pm.Data("observed", self.observed))) ** 2).sum()

    def p_value(self, outputs: Array) -> float:
        """How often a new measurement would fit the frequencies in these outputs worse than the real one."""
        misfit = (outputs - self.observed)[:, : len(self.whitening)] @ self.whitening.T
        return float(chi2.sf((misfit**2).sum(axis=1), len(self.measured)).mean())
