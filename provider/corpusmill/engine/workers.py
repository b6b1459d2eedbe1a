"""Runs a stage's calls as Ray tasks, with retries and progress."""

import gc
import logging
import pickle
import time
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from corpusmill.engine.protocol import Progress
from corpusmill.errors import ClusterError, CorpusmillError, StorageError

if TYPE_CHECKING:
    from corpusmill.stages.job import Call

_RETRIES = 3
_TASK: dict[str, Any] = {"num_cpus": 1, "max_retries": _RETRIES, "retry_exceptions": [OSError, StorageError]}


def collect_garbage_seldom() -> None:
    """A job's processes are short-lived, and at Python's usual pace the collector takes a fifth of their imports."""
    gc.set_threshold(100_000)


def _run(pickled_call: bytes) -> Any:
    collect_garbage_seldom()
    return pickle.loads(pickled_call)()


@cache
def _connect() -> Any:
    """Ray, which a job whose pieces are all there never imports."""
    import ray

    # The whole log crosses the network at every poll, so workers' output stays out of it.
    ray.init(address="auto", log_to_driver=False, logging_level=logging.ERROR)
    return ray


@cache
def _remote_run() -> Any:
    return _connect().remote(**_TASK)(_run)


class RayWorkers:
    def __init__(self, stage: str) -> None:
        self._stage = stage

    def cpus(self) -> int:
        return max(int(_connect().cluster_resources().get("CPU", 0)), 1)

    def run(self, what: str, calls: Sequence["Call"]) -> Iterator[tuple[int, Any]]:
        # Enough waiting tasks for an autoscaler to see the demand, and not a million.
        window = max(1024, 2 * self.cpus())
        waiting = iter(enumerate(calls))
        running: dict[Any, int] = {}
        done = 0
        started = reported = time.monotonic()
        print(Progress(self._stage, done, len(calls), what).line())
        while done < len(calls):
            for index, (name, call) in islice(waiting, window - len(running)):
                running[_remote_run().options(name=name).remote(pickle.dumps(call))] = index
            finished, _ = _connect().wait(list(running), num_returns=len(running), timeout=0.5)
            for task in finished:
                index = running.pop(task)
                yield index, _value(task, calls[index][0])
            done += len(finished)
            # Lines grow rarer as time passes, so that days of work leave a few hundred.
            now = time.monotonic()
            if finished and now - reported > max(1, (now - started) / 20):
                print(Progress(self._stage, done, len(calls), what).line())
                reported = now


def _value(task: Any, name: str) -> Any:
    import ray

    try:
        return ray.get(task)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, CorpusmillError | OSError):
            raise error.cause from None
        raise ClusterError(f"{name} raised {type(error.cause).__name__}: {error.cause}") from error
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError) as error:
        raise ClusterError(f"{name} killed its worker {_RETRIES + 1} times ({type(error).__name__})") from None
