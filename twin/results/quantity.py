"""What a monitored bridge hands to the transfer network."""

from dataclasses import dataclass
from typing import Literal

from twin.results.base import Array


@dataclass(frozen=True, eq=False)
class Quantity:
    """Posterior draws of one thing that can be carried over to a sibling.

    A "stiffness" is the fraction that remains, 1 being intact; the one named `condition` is the least
    of them in each draw. A "parameter" is a calibrated value in SI units.
    """

    name: str
    kind: Literal["stiffness", "parameter"]
    draws: Array
    #: The range of a parameter's prior; None for a stiffness.
    bounds: tuple[float, float] | None = None
    #: False for a mass, of which a worse bridge has more.
    higher_is_better: bool = True
