"""Two periods of records as one change in frequency, with its uncertainty."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from twin.errors import InputError
from twin.records.environment import Environment
from twin.records.records import Records
from twin.records.robust import covariance
from twin.results.base import Check
from twin.results.observations import Observations


def observe(
    reference: Records, current: Records | None = None, *, uncertainty: float | Sequence[float] | None = None
) -> Observations:
    """The reference's frequencies, and their change in the current period, with temperature removed."""
    environment = Environment.learn(reference)
    base = pd.DataFrame(environment.correct(reference).logs)
    level = base.mean().to_numpy()
    stated = None if uncertainty is None else np.broadcast_to(uncertainty, level.shape)
    error = (base.std() / np.sqrt(base.count())).fillna(0.005).to_numpy() if stated is None else stated
    if current is None:
        return Observations(np.exp(level), error)
    now = pd.DataFrame(environment.correct(current).logs)
    checks = () if now.count().max() else (Check("Temperature", "fail", "The reference does not cover it."),)
    if stated is not None:
        matrix = np.diag(2 * stated**2)
    elif len(base) < 5:
        raise InputError(f"{reference.source}: too few reference rows to show the uncertainty; state it")
    else:
        means = (base - level).groupby(np.arange(len(base)) // max(1, min(len(now), len(base) // 10))).mean()
        sigma = covariance(means.to_numpy())
        matrix = 1.5**2 * (1 + 1 / len(means)) * (sigma + np.diag(sigma.diagonal())) / 2
    return Observations(np.exp(level), error, now.mean().to_numpy() - level, matrix, checks)
