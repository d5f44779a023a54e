"""Sampling a step until its posterior can be trusted.

The sampler runs on a surface, which is refitted until it agrees with the reduced model at the draws. Where
modes veer it may not, and then the draws are reweighted on the reduced model or, failing that, taken on it.
NUTS chains never cross between separate modes of a posterior, so their draws must also agree with a sweep:
importance sampling of the whole prior. Where they do not, SMC takes over.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
from scipy.special import logsumexp, softmax

from twin.results.base import Array, Progress
from twin.updating.model import Step
from twin.updating.samplers import CHAINS, KEPT, Run, nuts, smc
from twin.updating.surface import Surface
from twin.updating.unknowns import Parameters, Unknowns

type Sampler = Literal["auto", "nuts", "smc"]

SWEEP = 100_000  # draws from the prior
MIN_SWEEP_ESS = 50
CHECKED = 160  # posterior draws at which the surface meets the reduced model
MAX_SURFACE_ERROR = 0.03  # in any probability
MAX_CORRECTABLE = 0.4  # beyond this error, too few draws would survive resampling
MAX_REFITS = 5


@dataclass(frozen=True, eq=False)
class Sweep:
    """Draws from the prior, weighted by their likelihood."""

    values: Array
    outputs: Array
    log_likelihood: Array

    @cached_property
    def weights(self) -> Array:
        return softmax(self.log_likelihood)

    @property
    def ess(self) -> float:
        return float(1 / np.sum(self.weights**2))

    def likely(self, count: int, generator: np.random.Generator) -> Array:
        """Distinct draws from every region that the data favour (Gumbel's top-k)."""
        keys = self.log_likelihood + generator.gumbel(size=len(self.values))
        return self.values[np.argpartition(-keys, count)[:count]]

    def agrees(self, run: Run) -> bool | None:
        """Whether the run has every marginal of the sweep; None if the sweep is too coarse to say."""
        if self.ess < MIN_SWEEP_ESS:
            return None
        levels = np.linspace(0, 1, 21)
        resampled = self.values[np.searchsorted(np.cumsum(self.weights), (np.arange(4000) + 0.5) / 4000)]
        below = [np.mean(resampled <= cut, axis=0) for cut in np.quantile(run.flat, levels, axis=0)]
        allowed = 0.02 + 2 * np.sqrt(1 / self.ess + 1 / max(run.ess_bulk, 1))
        return bool(np.abs(np.array(below) - levels[:, None]).max() < allowed)


@dataclass(frozen=True, eq=False)
class Inference:
    """A step's posterior, and what is known of its quality."""

    step: Step
    run: Run
    #: (draws, outputs), at `run.flat`.
    outputs: Array
    #: Over the prior, from a surface that is fitted to all of it.
    prior: Sweep
    #: The most by which the surface moves any probability; 0 if the draws follow the reduced model itself.
    surface_error: float
    #: Whether the sweep bears the run out; None if it could not tell.
    confirmed: bool | None
    log_evidence: float | None

    @property
    def trusted(self) -> bool:
        return self.run.converged and (self.confirmed is not False or self.run.sampler == "SMC")


@lru_cache(maxsize=4)
def _prior_draws(unknowns: Unknowns, seed: int) -> Array:
    return unknowns.draw(SWEEP, np.random.default_rng([seed, 1]))


class _Search:
    """The state of one step's sampling: the surface so far, and the points that it was fitted to."""

    def __init__(self, step: Step, seed: int) -> None:
        self.step, self.seed, self.generator = step, seed, np.random.default_rng(seed)
        self.count = max(200, 3 * Surface.terms(len(step.unknowns.names)))
        values = step.unknowns.spread(self.count, self.generator)
        self.fitted = [(values, step.response(values))]
        self.draws = _prior_draws(step.unknowns, seed)
        self._fit()
        self.prior, self.last_error, self.hopeless = self.sweep, np.inf, False

    def _fit(self) -> None:
        values, outputs = (np.vstack(each) for each in zip(*self.fitted, strict=True))
        # Once the posterior is in sight, the rest of the prior only has to keep the surface sane.
        weights = np.where(np.arange(len(values)) < self.count, 0.05, 1.0)
        self.surface = Surface.fit(self.step.unknowns.scale, values, outputs, weights)
        blocks = np.array_split(self.draws, 50)
        modes = len(self.step.likelihood.whitening)
        swept = [(each[:, :modes].copy(), self.step.likelihood(each)) for each in map(self.surface, blocks)]
        self.sweep = Sweep(self.draws, *(np.concatenate(each) for each in zip(*swept, strict=True)))

    def _some(self, run: Run, count: int) -> Array:
        return run.flat[self.generator.choice(len(run.flat), min(count, len(run.flat)), replace=False)]

    def sample(self, rung: str) -> Inference:
        """One rung of the ladder."""
        step = self.step
        while not self.hopeless:
            run = self._draw(rung, self.surface)
            values = self._some(run, CHECKED)
            exact = step.response(values)
            correction = step.likelihood(exact) - step.likelihood(self.surface(values))
            error = float(np.abs(softmax(correction) - 1 / CHECKED).sum() / 2)
            if error <= MAX_SURFACE_ERROR:
                evidence = self._evidence(run, correction)
                return Inference(
                    step, run, self.surface(run.flat), self.prior, error, self.sweep.agrees(run), evidence
                )
            stalled = error > 0.7 * self.last_error or len(self.fitted) > MAX_REFITS
            if stalled and error <= MAX_CORRECTABLE:
                return self._corrected(run)
            self.hopeless, self.last_error = len(self.fitted) > MAX_REFITS, error
            more = np.vstack(
                [self._some(run, self.count // 2), self.sweep.likely(self.count // 3, self.generator)]
            )
            self.fitted.append((np.vstack([values, more]), np.vstack([exact, step.response(more)])))
            self._fit()
        run = self._draw(rung, None)
        return Inference(step, run, step.response(run.flat), self.prior, 0.0, None, run.log_evidence)

    def _corrected(self, run: Run) -> Inference:
        """Resample each chain by how much likelier its draws are on the reduced model than on the surface."""
        exact = self.step.response(run.flat)
        correction = self.step.likelihood(exact) - self.step.likelihood(self.surface(run.flat))
        totals = softmax(correction.reshape(CHAINS, KEPT), axis=1).cumsum(axis=1)
        # In order, so that copies stand together and the effective sample size counts them once.
        kept = np.array([np.searchsorted(total, (np.arange(KEPT) + 0.5) / KEPT) for total in totals])
        outputs = np.take_along_axis(exact.reshape(CHAINS, KEPT, -1), kept[..., None], axis=1).reshape(
            len(exact), -1
        )
        evidence = self._evidence(run, correction)
        return Inference(
            self.step, run.resampled(kept), outputs, self.prior, 0.0, self.sweep.agrees(run), evidence
        )

    def _evidence(self, run: Run, correction: Array) -> float | None:
        evidence = run.log_evidence
        if evidence is None and self.sweep.ess >= MIN_SWEEP_ESS:
            evidence = logsumexp(self.sweep.log_likelihood) - np.log(SWEEP)
        return None if evidence is None else float(evidence + logsumexp(correction) - np.log(len(correction)))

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
        # A calibration that no sweep could confirm may have a second answer that NUTS never saw.
        unconfirmed = sampler == "auto" and result.confirmed is None and isinstance(step.unknowns, Parameters)
        if result.trusted and not unconfirmed:
            break
        separate = result.run.r_hat > 1.3 or (result.run.converged and not result.confirmed)
        if rung == ladder[-1] or not separate:
            progress(f"Sampling further, with {rung}")
            further = search.sample(rung)
            result = further if further.trusted or not result.trusted else result
    return result
