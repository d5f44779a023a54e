"""What runs inside the child. A task takes the OpenSeesPy module as its last argument."""

import inspect
import runpy
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from fem_models.errors import InputError, suggest


def replay(commands: Sequence[tuple[Any, ...]]) -> None:
    """The builder of a model that is a list of commands."""
    ops = import_module("openseespy.opensees")
    for name, *arguments in commands:
        getattr(ops, name)(*arguments)


@cache
def _definitions(path: Path, changed: int) -> dict[str, Any]:
    return runpy.run_path(str(path))


def call(builder: Callable[..., object] | tuple[Path, str], values: Mapping[str, float]) -> None:
    """The builder of a user's model: a function, or a file and the name of a function in it."""
    if isinstance(builder, tuple):
        path, name = builder
        sys.path.insert(0, str(path.parent))
        functions = {k: v for k, v in _definitions(path, path.stat().st_mtime_ns).items() if callable(v)}
        if name not in functions:
            raise InputError(f"{path} has no function '{name}'; {suggest(name, functions)}")
        builder = functions[name]
    try:
        inspect.signature(builder).bind(**values)
    except TypeError as error:
        raise InputError(f"the model's function does not suit the priors and zones: {error}") from None
    builder(**values)


def _prepare(build: Callable[[], object], ops: Any) -> set[int]:
    """Build the model under the one constraint handler that gives true matrices; gives the tied nodes."""
    ops.wipe()
    build()
    if not ops.getNodeTags():
        raise InputError("the model's function left no nodes; it must build the model and not wipe it")
    tied, leading = set(ops.getConstrainedNodes()), set(ops.getRetainedNodes())
    chained = sorted(tied & leading) or [node for node in sorted(tied) if len(ops.getRetainedNodes(node)) > 1]
    if chained:
        raise InputError(
            f"node {chained[0]} is in a chain of constraints (equalDOF, rigidLink or rigidDiaphragm), "
            "through which OpenSees loses mass and stiffness; tie every node straight to one retained node"
        )
    ops.wipeAnalysis()
    # Penalty and Lagrange put their terms into the mass matrix too.
    ops.constraints("Transformation")
    return tied


class _Capture:
    """Stands in for an eigen-solver, to be handed the matrices."""

    def solve(self, *, index_ptr: Any, indices: Any, k_values: Any, m_values: Any, **_: Any) -> None:
        starts, columns = np.frombuffer(index_ptr, np.int32), np.frombuffer(indices, np.int32)
        self.matrices = []
        for values in (np.frombuffer(k_values), np.frombuffer(m_values)):
            kept = values != 0
            counts = np.concatenate([[0], np.cumsum(kept)]).astype(np.int32)
            self.matrices.append((values[kept], columns[kept], counts[starts]))


def assemble(build: Callable[[], object], ops: Any) -> tuple[Any, Any, dict[int, list[int]]]:
    tied = _prepare(build, ops)
    ops.numberer("Plain")
    capture = _Capture()
    ops.eigen("PythonSparse", 1, {"solver": capture, "scheme": "CSR"})
    stiffness, mass = capture.matrices
    return stiffness, mass, {node: ops.nodeDOFs(node) for node in ops.getNodeTags() if node not in tied}


def frequencies(build: Callable[[], object], count: int, ops: Any) -> list[float]:
    _prepare(build, ops)
    ops.numberer("RCM")
    return [float(np.sqrt(value) / (2 * np.pi)) for value in ops.eigen(count)]
