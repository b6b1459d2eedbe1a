"""Ending all that a process started, and nothing else."""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress

import psutil

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def adopt_orphans() -> None:
    """Descendants whose parent ends stay descendants of this process, so `end_descendants` still finds them."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def end_descendants(grace: float) -> None:
    """Ask, wait `grace` seconds, then kill, until none is left."""
    deadline = time.monotonic() + grace
    known: set[psutil.Process] = set()
    while True:
        new = set(psutil.Process().children(recursive=True)) - known
        known |= new
        living = set(filter(is_alive, known))
        if not living:
            break
        late = time.monotonic() >= deadline
        for process in living if late else new:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGKILL if late else signal.SIGTERM)
        time.sleep(0.05)
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
