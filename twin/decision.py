"""Expected costs of four actions, and the value of looking before deciding.

A bridge is left, at a cost that its consequence of failure multiplies, or repaired, at a price that
it does not. To inspect or instrument is to pay for a reading of the level and then take whichever
of those two is cheaper, so an inspection beats both exactly when it is worth more than its price.
"""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BeforeValidator, Field, field_validator

from fem_models.files import Table
from twin.errors import InputError
from twin.results.base import Array, Check
from twin.results.decision import ACTIONS, Decision, Flip
from twin.results.levels import (
    DAMAGED,
    LEVELS,
    RELIABILITY,
    STIFFNESS_EDGES,
    Monitored,
    condition_of,
    distribution,
    readings,
    shares,
    why_no_condition,
)
from twin.results.quantity import Quantity
from twin.results.transfer import Transfer

#: Keeps every product of a cost and a consequence finite.
LARGEST = 1e15


def _by_level(value: Any) -> Any:
    if isinstance(value, Real):
        return (value,) * 7
    if not isinstance(value, list | tuple | np.ndarray) or len(value) != 7:
        raise InputError(f"give one cost, or seven for the levels L0 (worst) to L6, not {value!r}")
    return tuple(value)


type ByLevel = Annotated[tuple[Annotated[float, Field(ge=0, le=LARGEST)], ...], BeforeValidator(_by_level)]
type Reliability = Annotated[float, Field(gt=0, le=1)]
#: Of a bridge's failure, relative to an ordinary bridge's.
type Consequence = Annotated[float, Field(gt=0, le=LARGEST)]


class Costs(Table):
    """Each action's cost in L0–L6, in any one unit, and how often a look finds the right level."""

    do_nothing: ByLevel = (160, 100, 60, 35, 20, 0, 0)
    inspect: ByLevel = (2,) * 7
    instrument: ByLevel = (5,) * 7
    repair: ByLevel = (40, 30, 24, 19, 15, 15, 15)
    inspection_reliability: Reliability = RELIABILITY
    instrument_reliability: Reliability = 0.98

    @field_validator("do_nothing")
    @classmethod
    def _worst_first(cls, costs: tuple[float, ...]) -> tuple[float, ...]:
        if costs[0] <= costs[-1]:
            raise InputError(
                "give seven costs from the worst level, L0, to L6; the first must be above the last"
            )
        return costs

    @property
    def by_action(self) -> dict[str, tuple[float, ...]]:
        return dict(zip(ACTIONS, (self.do_nothing, self.inspect, self.instrument, self.repair), strict=True))

    @property
    def checks(self) -> tuple[Check, ...]:
        """A caution where costs in money seem to stand beside defaults in relative units."""
        defaults = Costs().by_action
        kept = [action for action, costs in self.by_action.items() if costs == defaults[action]]
        large = [
            action for action, costs in self.by_action.items() if max(costs) > 100 * max(defaults[action])
        ]
        if not (kept and large):
            return ()
        text = f"The cost to {large[0]} is over 100 times its default, but that to {kept[0]} is the default."
        return (Check("Costs", "warn", f"{text} The decisions hold only if all four costs are in one unit."),)


def _informed(levels: Array, consequence: Array, costs: Costs, reliability: float) -> Array:
    """The expected cost of leaving or repairing, whichever a reading shows to be cheaper."""
    found = readings(reliability)
    leave = consequence[:, None] * ((levels * costs.do_nothing) @ found)
    return np.minimum(leave, (levels * costs.repair) @ found).sum(axis=1)


def _expected(levels: Array, consequence: Array, costs: Costs, monitored: bool) -> Array:
    """[bridge, action]"""
    expected = levels @ np.array(list(costs.by_action.values())).T
    expected[:, 0] *= consequence
    expected[:, 1] += _informed(levels, consequence, costs, costs.inspection_reliability)
    expected[:, 2] += (
        np.inf if monitored else _informed(levels, consequence, costs, costs.instrument_reliability)
    )
    return expected


def _best(expected: Array) -> Any:
    # Costs that differ only by rounding are a tie, which goes to the lesser action.
    return (expected <= expected.min(axis=1, keepdims=True) * (1 + 1e-12)).argmax(axis=1)


def _given(levels: Array, among: NDArray[np.bool], nearest: int) -> Array:
    """The levels, given that they are `among` some; all in the `nearest` if those have no probability."""
    part = levels * among
    part[part.sum(axis=1) == 0, nearest] = 1
    return part / part.sum(axis=1, keepdims=True)


def _flips(levels: Array, consequence: Array, costs: Costs, monitored: bool, end: float) -> list[Flip | None]:
    """Where the best action first changes as the damage probability moves to `end`, 0 or 1.

    The damaged levels keep their proportions as it moves, and so do the sound ones.
    """
    damaged, sound = _given(levels, DAMAGED, 4), _given(levels, ~DAMAGED, 5)

    def best(probability: Array) -> Any:
        return _best(
            _expected(sound + probability[:, None] * (damaged - sound), consequence, costs, monitored)
        )

    start = levels @ DAMAGED
    chosen = best(start)
    far = np.full_like(start, end)
    # Looking can be best on both sides of another action, so bracket the first change before halving.
    for step in np.linspace(1, 0, 16, endpoint=False):
        trial = start + step * (end - start)
        far = np.where(best(trial) != chosen, trial, far)
    near = start
    for _ in range(32):
        middle = (near + far) / 2
        changed = best(middle) != chosen
        near, far = np.where(changed, near, middle), np.where(changed, middle, far)
    return [
        Flip(probability, ACTIONS[action]) if action != before else None
        for probability, action, before in zip(far.tolist(), best(far), chosen, strict=True)
    ]


def decide_all(
    names: Sequence[str], levels: Array, consequences: ArrayLike, costs: Costs, *, monitored: bool = False
) -> list[Decision]:
    """The decisions for many bridges at once; `levels` is [bridge, level]."""
    consequence = np.asarray(consequences, dtype=float)
    expected = _expected(levels, consequence, costs, monitored)
    blind = expected[:, [0, 3]].min(axis=1)
    perfect = np.maximum(blind - _informed(levels, consequence, costs, 1), 0)
    # The bounds hold exactly; clipping only removes rounding.
    value = np.clip(blind - _informed(levels, consequence, costs, costs.inspection_reliability), 0, perfect)
    below, above = (_flips(levels, consequence, costs, monitored, end) for end in (0.0, 1.0))
    best, damage, price = _best(expected), np.minimum(levels @ DAMAGED, 1), levels @ costs.inspect
    return [
        Decision(
            name,
            action=ACTIONS[best[i]],
            expected_costs={a: c for a, c in zip(ACTIONS, expected[i].tolist(), strict=True) if c < np.inf},
            levels=levels[i],
            damage_probability=float(damage[i]),
            consequence=float(consequence[i]),
            value_of_inspection=float(value[i]),
            price_of_inspection=float(price[i]),
            value_of_perfect_information=float(perfect[i]),
            below=below[i],
            above=above[i],
        )
        for i, name in enumerate(names)
    ]


def decide_monitored(
    name: str,
    condition: Quantity,
    detected: float | None,
    consequence: float,
    costs: Costs,
    edges: Sequence[float] = STIFFNESS_EDGES,
) -> Decision:
    """A monitored bridge's decision; `detected` is the probability that damage has lowered its frequencies.

    `condition` averages a loss over every zone of its kind, so a deep local one can pass for sound. Damage
    that shows only in the frequencies is therefore given even odds of being in L3 or L4 where it lies.
    """
    levels = shares(condition, edges)
    local = max((detected or 0.0) - float(levels @ DAMAGED), 0.0) / 2
    if local > 1e-12:
        levels[~DAMAGED] *= 1 - local / levels[~DAMAGED].sum()
        levels[3:5] += local / 2
    decision = decide_all([name], levels[None], [consequence], costs, monitored=True)[0]
    note = "Its frequencies show a loss that is slight on average, but may be severe in one place."
    return replace(decision, note=note) if local > 0.25 else decision


def decide(
    bridge: Transfer | Monitored | ArrayLike,
    *,
    consequence: float = 1.0,
    costs: Costs | dict[str, Any] | None = None,
) -> Decision:
    """The action with the least expected cost.

    `bridge` is a transfer, a monitored bridge's posterior, or the seven probabilities of L0–L6.
    `consequence` multiplies the cost of doing nothing. `costs` takes the keys of a study's `[decision]`.
    """
    table = Costs.parse(costs or {}, "costs")
    if not 0 < consequence <= LARGEST:
        raise InputError(f"consequence: give a number above 0, an ordinary bridge being 1, not {consequence}")
    if isinstance(bridge, Transfer):
        if bridge.levels is None:
            raise InputError(f"{bridge.name} can have no decision, because {bridge.reason}")
        return decide_all([bridge.name], bridge.levels[None], [consequence], table)[0]
    if isinstance(bridge, Monitored):
        condition = condition_of(bridge.quantities)
        if condition is None:
            raise InputError(
                f"{bridge.name} can have no decision, because {why_no_condition(bridge.quantities)}"
            )
        return decide_monitored(bridge.name, condition, bridge.damage_probability, consequence, table)
    return decide_all(["the bridge"], distribution(bridge, LEVELS)[None], [consequence], table)[0]
