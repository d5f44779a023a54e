"""What the reference says of the unchanged bridge: its frequencies, and how far they wander."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from twin.records.environment import Corrected, Environment
from twin.records.records import Records
from twin.records.robust import FLOOR, covariance, drifts
from twin.results.base import Array

#: Fewer values of a mode than this do not show its scatter.
MIN_VALUES = 5
#: Records drift further in time to come than they did within the reference.
CAUTION = 1.5


@dataclass(frozen=True, eq=False)
class Baseline:
    """The reference period, with temperature removed."""

    environment: Environment
    #: The reference's own rows, in time order.
    corrected: Corrected
    #: ln f at the usual temperature; NaN for a mode that the reference lacks.
    level: Array
    #: (rows, modes) ln f less `level`, NaN where unusable.
    residuals: Array
    #: The share of frost's stiffening that differs from one frost to the next.
    fickleness: float
    #: The frequencies change slowly from record to record, as they do under weather.
    drifts: bool

    @classmethod
    def learn(cls, reference: Records) -> Self:
        environment = Environment.learn(reference)
        corrected = environment.correct(reference[reference.time_order()])
        logs, frost = corrected.logs, corrected.frost
        level = weighted_mean(logs, _weights(frost, 0.3, environment.scatter))
        residuals = logs - level
        stiffened = np.isfinite(residuals) & (np.abs(frost) > 0.01)
        excess = np.where(stiffened, residuals**2 - environment.scatter**2, 0).sum(axis=0)
        share = np.sqrt(np.max(excess / np.fmax((frost**2 * stiffened).sum(axis=0), FLOOR), initial=0))
        return cls(
            environment,
            corrected,
            level,
            residuals,
            float(np.clip(2 * share, 0.1, 1)),
            drifts(np.log(reference.frequencies[reference.time_order()])),
        )

    @property
    def records(self) -> Records:
        return self.corrected.records

    @property
    def counts(self) -> Array:
        """How many usable values each mode has."""
        return np.isfinite(self.residuals).sum(axis=0)

    def weights(self, corrected: Corrected) -> Array:
        """(rows, modes) from 0 to 1: frozen records count for less, as no two frosts stiffen alike."""
        return _weights(corrected.frost, self.fickleness, self.environment.scatter)

    def wander(self, rows: int) -> Array:
        """The covariance of the mean of so many records of the unchanged bridge, from `level`.

        Records drift, so their means scatter far more than σ/√n: take the scatter of the reference's own
        blocks. Ten blocks give only rough correlations, which are therefore halved.
        """
        weights = self.weights(self.corrected) * np.isfinite(self.residuals)
        block = np.arange(len(weights)) // max(1, min(rows, len(weights) // 10))
        sums = pd.DataFrame(np.nan_to_num(self.residuals) * weights).groupby(block).sum()
        totals = pd.DataFrame(weights).groupby(block).sum()
        # A block with few usable values counts for that much less.
        means = (sums / totals * np.sqrt(totals / totals[totals > 0].mean())).to_numpy()
        sigma = covariance(means)
        blocks = np.maximum(np.isfinite(means).sum(axis=0), 1)
        scale = CAUTION * np.sqrt(1 + 1 / blocks)
        return (sigma + np.diag(sigma.diagonal())) / 2 * np.outer(scale, scale)


def weighted_mean(values: Array, weights: Array) -> Array:
    """Each column's mean, passing over gaps; NaN if it is all gaps."""
    total = (weights * np.isfinite(values)).sum(axis=0)
    return np.nansum(values * weights, axis=0) / np.where(total > 0, total, np.nan)


def _weights(frost: Array, fickleness: float, scatter: Array) -> Array:
    return 1 / (1 + (fickleness * frost / np.fmax(scatter, 0.002)) ** 2)
