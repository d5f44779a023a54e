"""OpenSees, kept in one long-lived child process.

In the main process it would slow matrix products, break torch's import, and end the program on a bad element.
"""

import atexit
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import cloudpickle
from scipy.sparse import csr_array

from fem_models.errors import InputError
from fem_models.opensees import tasks

TIME_LIMIT = 300.0  # seconds for one build
# OpenSees leaks with each rebuild, so the child is replaced after this many bytes of models and matrices.
LIFETIME_BYTES = 150_000_000
LEAST_BYTES = 300_000  # what even the smallest model counts for


class SolveError(InputError):
    """One model crashed, hung or raised. The next solve starts afresh."""


@dataclass(frozen=True, eq=False)
class Matrices:
    """Stiffness and mass as OpenSees assembled them."""

    stiffness: csr_array
    mass: csr_array
    #: The equation of each freedom of each node, negative where fixed. Nodes tied to another are left out.
    equations: dict[int, list[int]]


class _Child:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._bytes = 0
        atexit.register(self.stop)

    def _start(self) -> subprocess.Popen[bytes]:
        self._log, self._bytes = tempfile.TemporaryFile(), 0  # noqa: SIM115  (closed in stop)
        # Run as a script: multiprocessing would import the user's, and cannot start from a Dask worker.
        return subprocess.Popen(
            [sys.executable, "-P", os.path.join(__path__[0], "child.py")],  # noqa: PTH118
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "agg"},
        )

    def stop(self) -> None:
        if self._process is not None:
            process, self._process = self._process, None
            process.kill()
            with suppress(OSError), process, self._log:
                pass

    def run(self, task: Callable[[Any], Any], time_limit: float) -> Any:
        request = pickle.dumps((sys.path, os.getcwd(), cloudpickle.dumps(task)))  # noqa: PTH109
        with self._lock:
            if self._process is None or self._process.poll() is not None or self._bytes > LIFETIME_BYTES:
                self.stop()
                self._process = self._start()
            process, start = self._process, os.fstat(self._log.fileno()).st_size
            assert process.stdin and process.stdout
            deadline = time.monotonic() + time_limit
            timer = threading.Timer(time_limit, process.kill)
            timer.start()
            try:
                process.stdin.write(request)
                process.stdin.flush()
                outcome, reply = pickle.load(process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                outcome = "failed"
                reply = (
                    f"took longer than {time_limit:g} s"
                    if time.monotonic() >= deadline
                    else "crashed OpenSees"
                )
            except BaseException:  # Ctrl-C: its reply would be taken for the next task's
                self.stop()
                raise
            finally:
                timer.cancel()
            if outcome == "done":
                self._bytes += max(len(reply), LEAST_BYTES)
                return pickle.loads(reply)
            self._log.seek(start)
            said = " ".join(
                self._log.read().decode(errors="replace").replace("Process 0 Terminating", "").split()
            )
            self.stop()
        if outcome == "refused":
            raise InputError(reply)
        raise SolveError(f"the model {reply}" + (f' (it said: "{said[-300:]}")' if said else ""))


_child = _Child()


def assemble(build: Callable[[], object], time_limit: float = TIME_LIMIT) -> Matrices:
    """Call `build`, which defines an OpenSeesPy model, in the child, and take its matrices."""
    stiffness, mass, equations = _child.run(partial(tasks.assemble, build), time_limit)
    size = len(stiffness[2]) - 1
    return Matrices(csr_array(stiffness, shape=(size, size)), csr_array(mass, shape=(size, size)), equations)


def frequencies(build: Callable[[], object], count: int, time_limit: float = TIME_LIMIT) -> list[float]:
    """The lowest frequencies in Hz, from OpenSees' own eigen-solver: the usual way, and our yardstick."""
    return _child.run(partial(tasks.frequencies, build, count), time_limit)
