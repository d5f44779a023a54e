"""What each step infers, as PyMC variables and as plain draws from the same prior."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.special import ndtr

from twin.results.base import Array
from twin.updating.priors import TAIL, Prior

MAX_LOSS = 0.7
SEVERITY, SEVERITY_SPREAD = np.log(0.002), 2.0  # of ln(the loss averaged over the whole structure)
UNEVENNESS = 2.0  # how unequally zones share it: damage is usually local


@dataclass(frozen=True)
class Parameters:
    """Calibration's unknowns."""

    names: tuple[str, ...]
    priors: tuple[Prior, ...]

    @property
    def coordinates(self) -> dict[str, Any]:
        return {}

    @property
    def scale(self) -> tuple[Array, Array]:
        """Where each value's effect is smoothest: the response goes with ln(origin + sign × value)."""
        low, high = np.array([prior.bounds for prior in self.priors]).T
        return np.where(low > 0, 0.0, 2 * (high - low) - low), np.ones(len(low))

    def variables(self) -> Any:
        return pt.stack([prior.variable(name) for name, prior in zip(self.names, self.priors, strict=True)])

    def values(self, posterior: Mapping[str, Array]) -> Array:
        return np.stack([posterior[name] for name in self.names], axis=-1)

    @property
    def size(self) -> int:
        return len(self.names)

    def from_normal(self, latent: Array) -> Array:
        """Draws from the prior, given (count, size) standard normal ones."""
        return np.column_stack(
            [prior.quantile(level) for prior, level in zip(self.priors, ndtr(latent.T), strict=True)]
        )

    def spread(self, count: int, generator: np.random.Generator) -> Array:
        """Draws that reach further than the prior's, to fit a surface on."""
        levels = generator.beta(0.6, 0.6, (len(self.priors), count)).clip(TAIL, 1 - TAIL)
        return np.column_stack(
            [prior.quantile(level) for prior, level in zip(self.priors, levels, strict=True)]
        )


@dataclass(frozen=True)
class Losses:
    """The loss step's unknowns: one severity, shared out among the zones.

    The prior probability of damage then barely depends on how many zones there are.
    """

    names: tuple[str, ...]
    lengths: tuple[float, ...]

    @property
    def coordinates(self) -> dict[str, Any]:
        return {"zone": list(self.names)}

    @property
    def scale(self) -> tuple[Array, Array]:
        return np.ones(len(self.names)), -np.ones(len(self.names))

    @property
    def _shares(self) -> Array:
        return np.array(self.lengths) / sum(self.lengths)

    def variables(self) -> Any:
        severity = pm.Normal("log_severity", SEVERITY, SEVERITY_SPREAD)
        weights = pt.exp(UNEVENNESS * pm.Normal("concentration", dims="zone"))
        return _saturated(pt.exp(severity) * weights / (weights * self._shares).sum())

    def values(self, posterior: Mapping[str, Array]) -> Array:
        weights = np.exp(UNEVENNESS * posterior["concentration"])
        return _saturated(weights * (np.exp(posterior["log_severity"]) / (weights @ self._shares))[..., None])

    @property
    def size(self) -> int:
        return 1 + len(self.names)

    def from_normal(self, latent: Array) -> Array:
        return self.values(
            {"log_severity": SEVERITY + SEVERITY_SPREAD * latent[:, 0], "concentration": latent[:, 1:]}
        )

    def spread(self, count: int, generator: np.random.Generator) -> Array:
        log_severity = generator.uniform(np.log(0.001), np.log(0.5), count)
        return self.values(
            {
                "log_severity": log_severity,
                "concentration": generator.standard_normal((count, len(self.names))),
            }
        )


def _saturated(loss: Any) -> Any:
    return MAX_LOSS * loss / (MAX_LOSS + loss)


type Unknowns = Parameters | Losses
