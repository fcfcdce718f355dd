"""Running a function in a process of low priority, which ends when its parent does."""

import asyncio
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, TypeVar, cast

from masterystream.core.errors import MasteryError

_T = TypeVar("_T")
_NICENESS = 15
_ONE_THREAD = dict.fromkeys(["POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1")


class ChildFailed(MasteryError):
    """The process gave no result."""


async def in_child(job: Callable[[], _T], seconds: float) -> _T:
    """`job` and its result are pickled. The process is killed after `seconds`, or if this is cancelled."""
    request = pickle.dumps(job)
    command = [sys.executable, "-P", "-m", __name__]
    child = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | _ONE_THREAD
    )
    try:
        async with asyncio.timeout(seconds):
            reply = await asyncio.to_thread(_exchange, child, request)
    except TimeoutError:
        raise ChildFailed(
            f"It was stopped after {seconds:,.0f} s. Give the workers more processor time."
        ) from None
    finally:
        child.kill()
    if child.returncode:
        remedy = " If the system killed it, give the workers more memory." if child.returncode < 0 else ""
        raise ChildFailed(f"Its process ended with status {child.returncode}.{remedy}")
    result = pickle.loads(reply)
    if isinstance(result, MasteryError):
        raise result
    return cast(_T, result)


def _exchange(child: "subprocess.Popen[bytes]", request: bytes) -> bytes:
    """The child's input stays open, since its closing tells the child that the parent is gone."""
    reply = b""
    with suppress(BrokenPipeError), child:
        requests, replies = cast(IO[bytes], child.stdin), cast(IO[bytes], child.stdout)
        requests.write(request)
        requests.flush()
        reply = replies.read()
    return reply


def _end_with_the_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it to the parent too
    if sys.platform != "win32":
        os.nice(_NICENESS)
    result: Any
    try:
        job = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_end_with_the_parent, daemon=True).start()
        result = job()
    except MasteryError as error:
        result = MasteryError(str(error))
    except Exception as error:  # its text might quote a student, so only its type and its line are kept
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{type(error).__name__} in {frame.name}, line {frame.lineno}"
        result = MasteryError(f"It failed with {where}. Please report it as a bug.")
    with suppress(BrokenPipeError):
        sys.stdout.buffer.write(pickle.dumps(result))
        sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    _main()
