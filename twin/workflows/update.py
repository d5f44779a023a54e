"""Updating a bridge, or a user's own model, with measured frequencies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np
import pandas as pd

from fem_models import Bridge, UserModel
from twin.errors import InputError
from twin.records import Records, observe, read_records
from twin.records.mixups import mixup
from twin.results.base import Array, Progress, silent
from twin.results.observations import MeasuredShapes, Observations
from twin.results.posterior import Posterior
from twin.updating.priors import Prior
from twin.updating.settings import Settings
from twin.workflows.periods import Periods
from twin.workflows.pose import Model, pose

if TYPE_CHECKING:
    from twin.updating.likelihood import OwnLikelihood
    from twin.updating.problem import Problem

#: Records, or frequencies in Hz: one row, or a table of rows.
type Period = Records | pd.DataFrame | Sequence[float] | Array
type Priors = Mapping[str, Prior | Sequence[float] | Mapping[str, Any]]

SURVEY_UNCERTAINTY = 0.005  # of a bridge file's measured modes, unless stated


class Options(TypedDict, total=False):
    """What `update` and `prepare` take beside the two periods."""

    uncertainty: float | Sequence[float]
    priors: Priors
    pairing: Sequence[str | int]
    reference_shapes: MeasuredShapes
    current_shapes: MeasuredShapes
    likelihood: "OwnLikelihood"
    model_error: float
    damage_threshold: float
    shape_uncertainty: float
    shape_model_error: float
    sampler: str


def update(
    model: Model | str | Path,
    reference: Period | None = None,
    current: Period | None = None,
    *,
    seed: int = 0,
    progress: Progress = silent,
    **options: Unpack[Options],
) -> Posterior:
    """Calibrate a model on the `reference` period, and infer what it has lost by the `current` one.

    Without a reference, a bridge is calibrated on its file's measured modes. The options are the keys of a
    study's `[monitored]` table, and `likelihood`, a function of the predicted and measured frequencies.
    """
    return prepare(model, reference, current, progress=progress, **options).solve(seed, progress)


def prepare(
    model: Model | str | Path,
    reference: Period | None = None,
    current: Period | None = None,
    *,
    progress: Progress = silent,
    **options: Unpack[Options],
) -> "Problem":
    """What `update` would solve, whose `calibration_model()` and `loss_model()` are yours to extend."""
    model = Bridge.load(model) if isinstance(model, str | Path) else model
    uncertainty, likelihood = options.pop("uncertainty", None), options.pop("likelihood", None)
    priors, pairing = options.pop("priors", {}), options.pop("pairing", ())
    shapes = {key: options.pop(key, None) for key in ("reference_shapes", "current_shapes")}  # type: ignore[misc]
    settings = Settings.parse(options, "update")
    if reference is None and current is not None:
        raise InputError("a current period needs a reference period that was measured in the same way")
    if reference is None:
        observations = surveyed(model, uncertainty)
    else:
        observations = observe(
            _records(reference), None if current is None else _records(current), uncertainty=uncertainty
        )
        known = known_frequencies(model)
        if known and (fault := mixup(observations.reference, np.array(known))):
            raise InputError(f"the reference does not fit the measured modes of {model.name}: {fault}")
    periods = Periods(observations, **shapes)  # type: ignore[arg-type]
    return replace(
        pose(model, periods, resolved(model, priors), pairing, settings, progress), likelihood=likelihood
    )


def _records(period: Period) -> Records:
    if isinstance(period, Records):
        return period
    return read_records(period if isinstance(period, pd.DataFrame) else np.atleast_2d(period))


def known_frequencies(model: Model | None) -> list[float] | None:
    """A bridge file's measured frequencies, NaN where it gives none."""
    if isinstance(model, Bridge) and any(mode.frequency for mode in model.measured):
        return [mode.frequency or np.nan for mode in model.measured]
    return None


def surveyed(model: Model | None, uncertainty: float | Sequence[float] | None) -> Observations:
    """A bridge file's measured modes, as a reference period."""
    known = known_frequencies(model)
    if known is None:
        raise InputError(
            "there are no frequencies to calibrate on; give records, or a bridge with measured modes"
        )
    return observe(_records(known), uncertainty=SURVEY_UNCERTAINTY if uncertainty is None else uncertainty)


def resolved(model: Model, given: Priors) -> dict[str, Prior]:
    """The priors of a model's parameters: those given, and for a bridge its file's other ranges."""
    if isinstance(model, UserModel):
        if not given:
            raise InputError("your own model needs priors, one for each parameter to calibrate")
        return {name: Prior.of(prior, name) for name, prior in given.items()}
    own = {name.lower(): Prior.of(prior, name) for name, prior in given.items()}
    model.check_ranges({name: prior.bounds for name, prior in own.items()}, "priors")
    return {name: Prior.of(bounds, name) for name, bounds in model.parameters.items()} | own
