"""All that updating knows of a structure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from twin.results.base import Array


class Zone(Protocol):
    """A part that loses stiffness as one."""

    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def x_start(self) -> float: ...
    @property
    def x_end(self) -> float: ...
    @property
    def length(self) -> float: ...


class Forward(Protocol):
    """A fast model. A point is the values of its `parameters`, followed by the losses of its `zones`."""

    @property
    def name(self) -> str: ...
    @property
    def parameters(self) -> tuple[str, ...]: ...
    @property
    def zones(self) -> Sequence[Zone]: ...
    @property
    def modes(self) -> tuple[str, ...]: ...
    @property
    def failures(self) -> tuple[str, ...]:
        """A sentence for each full solve that failed while the model was made."""

    def solve(self, points: Array) -> tuple[Array, Array]:
        """Frequencies (points, modes) in Hz, and shapes (points, modes, sensors) of any scale."""

    def jacobian(self, point: Array) -> tuple[Array, Array]:
        """The derivatives of `solve` at one point, with the variables on a last axis."""

    def exact(self, points: Array) -> Array:
        """The frequencies of the full model that this one stands in for; NaN where it fails."""

    def enriched(self, points: Array) -> Self:
        """A copy that is more accurate near these points."""


def unit(shapes: Array) -> Array:
    """Shapes scaled to length 1 along their last axis."""
    return shapes / np.maximum(np.linalg.norm(shapes, axis=-1, keepdims=True), 1e-300)


@dataclass(frozen=True, eq=False)
class Response:
    """What one step compares with the data, as some of a point's variables move.

    Its outputs are ln f of each mode and then each mode's unit shape, less `offset`.
    """

    forward: Forward
    held: Array
    moving: slice
    #: (modes, sensors): 0 where a sensor lacks a mode's shape, else 1.
    seen: Array
    offset: Array | float = 0.0

    def points(self, values: Array) -> Array:
        points = np.tile(self.held, (len(values), 1))
        points[:, self.moving] = values
        return points

    def __call__(self, values: Array) -> Array:
        frequencies, shapes = self.forward.solve(self.points(values))
        return (
            np.hstack([np.log(frequencies), unit(shapes * self.seen).reshape(len(values), -1)]) - self.offset
        )

    def jacobian(self, values: Array) -> Array:
        """(outputs, moving variables) at one point."""
        point = self.points(values[None])
        (frequencies,), (shapes,) = self.forward.solve(point)
        of_frequencies, of_shapes = self.forward.jacobian(point[0])
        shapes, of_shapes = shapes * self.seen, of_shapes * self.seen[:, :, None]
        direction, length = unit(shapes), np.maximum(np.linalg.norm(shapes, axis=1), 1e-300)
        across = of_shapes - direction[:, :, None] * np.einsum("ms,msv->mv", direction, of_shapes)[:, None]
        turning = (across / length[:, None, None]).reshape(-1, point.shape[1])
        return np.vstack([of_frequencies / frequencies[:, None], turning])[:, self.moving]
