"""The child's loop: read a task from standard input, run it on OpenSees, and write back the reply."""

import os
import pickle
import signal
import sys
import traceback

UNSUPPORTED = (
    "OpenSeesPy failed to load ({error}). It needs 64-bit Python 3.12 on Linux x86-64, "
    "macOS arm64 or Windows x86-64; on one of those, reinstall it with pip."
)


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C stops
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # OpenSees and users' models print, and might read; neither may touch the two pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    while requests.peek(1):
        sys.path[:], folder, task = pickle.load(requests)
        os.chdir(folder)
        pickle.dump(_run(task), replies)
        replies.flush()


def _run(task: bytes) -> tuple[str, bytes | str]:
    try:
        import openseespy.opensees as ops
    except Exception as error:
        return "refused", UNSUPPORTED.format(error=error)
    from fem_models.errors import InputError

    try:
        return "done", pickle.dumps(pickle.loads(task)(ops))
    except InputError as error:
        return "refused", str(error)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return "failed", f"raised {type(error).__name__}: {error} ({place.filename}, line {place.lineno})"


if __name__ == "__main__":
    serve()
