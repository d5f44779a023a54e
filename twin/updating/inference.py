"""Sampling a step until its posterior can be trusted.

The sampler runs on a surface, which is refitted until it agrees with the reduced model at the draws. Where
modes veer it may not, and then the draws are reweighted on the reduced model or, failing that, taken on it.
NUTS chains never cross between separate modes of a posterior, so their draws must also agree with a sweep
of the whole prior. Where they do not, SMC takes over.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.special import logsumexp, softmax

from twin.results.base import Array, Progress
from twin.updating.model import Step
from twin.updating.samplers import CHAINS, KEPT, Run, nuts, smc
from twin.updating.surface import Surface
from twin.updating.sweep import DRAWS, Sweep, resample

type Sampler = Literal["auto", "nuts", "smc"]

PRIOR_DRAWS = 12_000
CHECKED = 160  # posterior draws at which the surface meets the reduced model
MAX_SURFACE_ERROR = 0.03  # in any probability
MAX_CORRECTABLE = 0.4  # beyond this error, too few draws would survive resampling
MAX_REFITS = 5


@dataclass(frozen=True, eq=False)
class Inference:
    """A step's posterior, and what is known of its quality."""

    step: Step
    run: Run
    #: (draws, outputs), at `run.flat`.
    outputs: Array
    #: Draws from the prior, and their outputs on a surface that is fitted to all of it.
    prior_values: Array
    prior_outputs: Array
    #: The most by which the surface moves any probability; 0 if the draws follow the reduced model itself.
    surface_error: float
    #: Whether the sweep bears the run out.
    confirmed: bool
    log_evidence: float | None

    @property
    def trusted(self) -> bool:
        return self.run.converged and (self.confirmed or self.run.sampler == "SMC")


@lru_cache(maxsize=4)
def _latent(size: int, seed: int) -> Array:
    return np.random.default_rng([seed, 1]).standard_normal((DRAWS, size))


class _Search:
    """The state of one step's sampling: the surface so far, and the points that it was fitted to."""

    def __init__(self, step: Step, seed: int) -> None:
        self.step, self.seed, self.generator = step, seed, np.random.default_rng(seed)
        self.count = max(200, 3 * Surface.terms(len(step.unknowns.names)))
        values = step.unknowns.spread(self.count, self.generator)
        self.fitted = [(values, step.response(values))]
        self.latent = _latent(step.unknowns.size, seed)
        self._fit()
        prior = step.unknowns.from_normal(self.latent[:PRIOR_DRAWS])
        self.prior, self.last_error, self.hopeless = (prior, self.surface(prior)), np.inf, False

    def _fit(self) -> None:
        values, outputs = (np.vstack(each) for each in zip(*self.fitted, strict=True))
        # Once the posterior is in sight, the rest of the prior only has to keep the surface sane.
        weights = np.where(np.arange(len(values)) < self.count, 0.05, 1.0)
        self.surface = Surface.fit(self.step.unknowns.scale, values, outputs, weights)
        self.sweep = Sweep.of(
            self.latent, self.step.unknowns.from_normal, self._log_likelihood, self.generator
        )

    def _log_likelihood(self, values: Array) -> Array:
        blocks = np.array_split(values, len(values) // 4001 + 1)
        return np.concatenate([self.step.likelihood(self.surface(block)) for block in blocks])

    def _some(self, run: Run, count: int) -> Array:
        return run.flat[self.generator.choice(len(run.flat), min(count, len(run.flat)), replace=False)]

    def sample(self, rung: str) -> Inference:
        """One rung of the ladder."""
        step = self.step
        while not self.hopeless:
            run = self._draw(rung, self.surface)
            values = self._some(run, CHECKED)
            exact = step.response(values)
            correction = step.likelihood(exact) - self._log_likelihood(values)
            error = float(np.abs(softmax(correction) - 1 / CHECKED).sum() / 2)
            if error <= MAX_SURFACE_ERROR:
                return self._result(run, run, self.surface(run.flat), error, correction)
            spent = len(self.fitted) > MAX_REFITS
            if (spent or error > 0.7 * self.last_error) and error <= MAX_CORRECTABLE:
                return self._corrected(run)
            self.hopeless, self.last_error = spent, error
            more = np.vstack([self._some(run, self.count // 2), self.sweep.values[: self.count // 3]])
            self.fitted.append((np.vstack([values, more]), np.vstack([exact, step.response(more)])))
            self._fit()
        run = self._draw(rung, None)
        # A sweep on so poor a surface still shows the modes, but not the evidence.
        confirmed = self.sweep.agrees(run)
        return Inference(step, run, step.response(run.flat), *self.prior, 0.0, confirmed, run.log_evidence)

    def _corrected(self, run: Run) -> Inference:
        """Resample each chain by how much likelier its draws are on the reduced model than on the surface."""
        exact = self.step.response(run.flat)
        correction = self.step.likelihood(exact) - self._log_likelihood(run.flat)
        # In order, so that copies stand together and the effective sample size counts them once.
        kept = np.array([resample(chain, KEPT) for chain in correction.reshape(CHAINS, KEPT)])
        outputs = exact[(kept + KEPT * np.arange(CHAINS)[:, None]).ravel()]
        return self._result(run, run.resampled(kept), outputs, 0.0, correction)

    def _result(
        self, on_surface: Run, run: Run, outputs: Array, error: float, correction: Array
    ) -> Inference:
        evidence = self.sweep.log_evidence if run.log_evidence is None else run.log_evidence
        evidence += float(logsumexp(correction) - np.log(len(correction)))
        return Inference(self.step, run, outputs, *self.prior, error, self.sweep.agrees(on_surface), evidence)

    def _draw(self, rung: str, surface: Surface | None) -> Run:
        if rung == "SMC":
            return smc(self.step, surface, self.seed)
        return nuts(self.step, surface, self.seed, long=rung == "longer NUTS")


def infer(step: Step, sampler: Sampler, seed: int, progress: Progress) -> Inference:
    """Sample, and sample further until the run can be trusted or nothing is left to try."""
    search = _Search(step, seed)
    ladder = {"auto": ["NUTS", "longer NUTS", "SMC"], "nuts": ["NUTS", "longer NUTS"], "smc": ["SMC"]}[
        sampler
    ]
    result = search.sample(ladder[0])
    for rung in ladder[1:]:
        separate = result.run.r_hat > 1.3 or result.run.converged  # longer chains would not cross either
        if not result.trusted and (rung == ladder[-1] or not separate):
            progress(f"Sampling further, with {rung}")
            result = search.sample(rung)
    return result
