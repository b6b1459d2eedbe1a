"""Ending a run that was interrupted, so that it leaves neither a job nor a lease."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import TYPE_CHECKING

from corpusmill.engine.protocol import Request
from corpusmill.errors import CorpusmillError

if TYPE_CHECKING:
    from corpusmill.clusters.base import Cluster

_SECONDS_PER_STEP = 60


def _wait(is_done: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _SECONDS_PER_STEP
    while not (done := is_done()) and time.monotonic() < deadline:
        time.sleep(0.25)
    return done


def stop_run(cluster: "Cluster", request: Request) -> None:
    """Only the cluster is sure to reach the storage, so a last job releases the leases. If it cannot, they lapse."""
    with suppress(CorpusmillError):
        jobs, job_id = cluster.jobs(), f"{request.run}-end"
        if _wait(lambda: not jobs.stop_all(cluster.job_metadata)):
            command, files = request.ending().submission(cluster.python)
            jobs.submit(job_id, command, **jobs.with_files(files, {"metadata": cluster.job_metadata}))
            _wait(lambda: jobs.status(job_id).ended)


class _Terminated(BaseException):
    pass


@contextmanager
def cleanup_before_termination() -> Iterator[None]:
    """A signal that would end the program at once ends it after the block has cleaned up.

    A handler that the program has set is left alone. Python lets only the main thread handle signals.
    """
    is_main = threading.current_thread() is threading.main_thread()
    fatal = [n for n in (signal.SIGTERM, signal.SIGHUP) if is_main and signal.getsignal(n) == signal.SIG_DFL]
    received: list[int] = []

    def restore() -> None:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)

    def unwind(number: int, frame: FrameType | None) -> None:
        restore()  # A second signal does not wait.
        received.append(number)
        raise _Terminated

    try:
        for number in fatal:
            signal.signal(number, unwind)
        yield
    finally:
        restore()
        if received:
            name = signal.Signals(received[0]).name
            logging.getLogger("corpusmill").warning("corpusmill was stopped by %s. Run it again to resume.", name)
            signal.raise_signal(received[0])
            raise SystemExit(128 + received[0])  # A container's first process survives its own signal.
