"""The reduced model and its response surface as PyTensor operations, with their gradients."""

import inspect
import sys
import warnings
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import (
    generate_fallback_impl,
    numba_funcify,
    numba_njit,
    register_funcify_default_op_cache_key,
)

from twin.results.base import Array
from twin.updating.forward import Response


class _Call(Op):
    """A NumPy function of one vector, whose result has a known shape."""

    def __init__(
        self, function: Callable[[Array], Array], shape: tuple[int, ...], jacobian: Op | None = None
    ) -> None:
        self.function, self.shape, self.jacobian = function, shape, jacobian

    def __str__(self) -> str:
        return "ReducedModel"

    def make_node(self, values: Any) -> Apply:
        return Apply(self, [pt.as_tensor(values)], [pt.tensor(dtype="float64", shape=self.shape)])

    def perform(self, node: Apply, inputs: list[Any], outputs: list[list[Any]]) -> None:
        outputs[0][0] = np.ascontiguousarray(self.function(inputs[0]))

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        assert self.jacobian is not None
        return [cotangents[0] @ self.jacobian(inputs[0])]


@numba_funcify.register(_Call)
def _in_python(op: _Call, **keywords: Any) -> Any:
    # The eigen-solver is the whole cost, so PyTensor's warning about calling back into Python is noise.
    with warnings.catch_warnings(action="ignore"):
        return generate_fallback_impl(op, **keywords)


def response_tensor(response: Response, values: Any, outputs: int) -> Any:
    """A step's outputs from the reduced model itself."""
    jacobian = _Call(response.jacobian, (outputs, len(response.held[response.moving])))
    return _Call(lambda point: response(point[None])[0], (outputs,), jacobian)(values)


# As two plain loops, a surface compiles in a fraction of the time that a graph of array operations takes.
def _evaluate(values: Array, table: Array) -> Array:
    u, outputs = np.empty(len(values)), np.empty(len(table) - 1)
    for i in range(len(u)):
        u[i] = np.log(table[0, i, 0] + table[0, i, 1] * values[i]) - table[0, i, 2]
    for k in range(1, len(table)):
        total = 0.0
        for i in range(len(u)):
            slope = table[k, i, 1] + table[k, i, 2] * u[i] * u[i]
            for j in range(len(u)):
                slope += table[k, i, 3 + j] * u[j]
            total += table[k, i, 0] + slope * u[i]
        outputs[k - 1] = total
    return outputs


def _pull_back(values: Array, table: Array, cotangent: Array) -> Array:
    u, gradient = np.empty(len(values)), np.empty(len(values))
    for i in range(len(u)):
        u[i] = np.log(table[0, i, 0] + table[0, i, 1] * values[i]) - table[0, i, 2]
    for i in range(len(u)):
        total = 0.0
        for k in range(1, len(table)):
            slope = table[k, i, 1] + 3 * table[k, i, 2] * u[i] * u[i]
            for j in range(len(u)):
                slope += 2 * table[k, i, 3 + j] * u[j]
            total += cotangent[k - 1] * slope
        gradient[i] = total * table[0, i, 1] * np.exp(-u[i] - table[0, i, 2])
    return gradient


class Polynomial(Op):
    """The outputs of a `Surface.table` at some values; backwards, the gradient of a weighted sum of them."""

    __props__ = ("backwards",)

    def __init__(self, backwards: bool = False) -> None:
        self.backwards = backwards

    @property
    def kernel(self) -> Callable[..., Array]:
        return _pull_back if self.backwards else _evaluate

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(each) for each in inputs]
        return Apply(self, tensors, [tensors[0].type() if self.backwards else pt.dvector()])

    def infer_shape(self, *arguments: Any) -> list[Any]:
        values, table, *_ = arguments[-1]
        return [values if self.backwards else (table[0] - 1,)]

    def perform(self, node: Apply, inputs: list[Any], outputs: list[list[Any]]) -> None:
        outputs[0][0] = self.kernel(*inputs)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[index == 0] for index in range(len(node.inputs))]

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        return [Polynomial(backwards=True)(*inputs, cotangents[0]), DisconnectedType()()]


@register_funcify_default_op_cache_key(Polynomial)
def _compiled(op: Polynomial, **_: Any) -> tuple[Any, int]:
    # The number tells PyTensor's cache on disk when the kernels have changed.
    return numba_njit(op.kernel), zlib.crc32(inspect.getsource(sys.modules[__name__]).encode())
