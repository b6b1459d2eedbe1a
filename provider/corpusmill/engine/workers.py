"""Runs a stage's calls as Ray tasks, with retries and progress."""

import gc
import logging
import pickle
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from corpusmill.engine.protocol import Progress
from corpusmill.errors import ClusterError, CorpusmillError, StorageError, UserError

if TYPE_CHECKING:
    from corpusmill.stages.job import Call

_TRIES = 4
# After a fault of the storage, whose client has already tried several times.
_PAUSES = (1, 5, 20)


def collect_garbage_seldom() -> None:
    """A job's processes are short-lived, and at Python's usual pace the collector takes a fifth of their imports."""
    gc.set_threshold(100_000)


def _run(pickled_call: bytes, pause: float) -> Any:
    time.sleep(pause)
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
def _remote_run(gpus: float) -> Any:
    # The retries are ours, since Ray tells nobody of its own.
    # Ray ends a worker after a task that had a GPU, which frees that GPU's memory.
    return _connect().remote(num_cpus=1, num_gpus=gpus or None, max_retries=0)(_run)


class RayWorkers:
    def __init__(self, stage: str, may_get_gpus: bool = False) -> None:
        self._stage, self._may_get_gpus = stage, may_get_gpus

    def cpus(self) -> int:
        return max(int(_connect().cluster_resources().get("CPU", 0)), 1)

    def run(self, what: str, calls: Sequence["Call"], gpus: float) -> Iterator[tuple[int, Any]]:
        from corpusmill.stages.job import Setback

        if gpus and not self._may_get_gpus and gpus > _connect().cluster_resources().get("GPU", 0):
            raise UserError(f"{self._stage} needs a GPU, since the recipe sets gpus, and the Ray cluster has none")
        # Enough waiting tasks for an autoscaler to see the demand, and not a million.
        window = max(1024, 2 * self.cpus())
        waiting = iter(range(len(calls)))
        running: dict[Any, int] = {}
        lost: Counter[int] = Counter()

        def submit(index: int, pause: float = 0) -> None:
            name, call = calls[index]
            running[_remote_run(gpus).options(name=name).remote(pickle.dumps(call), pause)] = index

        done = 0
        started = reported = time.monotonic()
        print(Progress(self._stage, done, len(calls), what).line())
        while done < len(calls):
            for index in islice(waiting, window - len(running)):
                submit(index)
            finished, _ = _connect().wait(list(running), num_returns=len(running), timeout=0.5)
            for task in finished:
                index = running.pop(task)
                value, fault = _outcome(task, calls[index][0])
                if fault is None:
                    done += 1
                    yield index, value
                    continue
                lost[index] += 1
                of_storage, is_last = isinstance(fault, OSError | StorageError), lost[index] == _TRIES
                if of_storage and is_last:
                    raise fault
                yield index, Setback(type(fault).__name__, lost[index], is_last)
                submit(index, _PAUSES[lost[index] - 1] if of_storage else 0)
            # Lines grow rarer as time passes, so that days of work leave a few hundred.
            now = time.monotonic()
            if done == len(calls) or (done and finished and now - reported > max(1, (now - started) / 20)):
                print(Progress(self._stage, done, len(calls), what).after(now - started).line())
                reported = now


def _outcome(task: Any, name: str) -> tuple[Any, Exception | None]:
    """The task's value, or else a fault that another try may not meet."""
    import ray
    from ray import exceptions

    from corpusmill.store.systems import is_hopeless

    try:
        return ray.get(task), None
    except exceptions.RayTaskError as error:
        cause = error.cause
        if isinstance(cause, StorageError) or (isinstance(cause, OSError) and not is_hopeless(cause)):
            return None, cause
        if isinstance(cause, CorpusmillError | OSError):
            raise cause from None
        raise ClusterError(f"{name} raised {type(cause).__name__}: {cause}") from error
    except exceptions.RayError as error:
        return None, error  # The worker, its node or the result was lost.
