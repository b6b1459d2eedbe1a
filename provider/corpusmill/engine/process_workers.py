"""Runs a stage's calls in child processes of the job, for a small run that starts no Ray."""

import multiprocessing
import os
import pickle
import sys
import time
import traceback
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache
from math import ceil
from multiprocessing.connection import Connection, wait
from typing import Any

from corpusmill.clusters.processes import die_with_parent
from corpusmill.engine.attempts import Failures, is_of_storage, pause_after, worth_another_try
from corpusmill.engine.garbage import collect_garbage_seldom
from corpusmill.engine.protocol import ProgressLines
from corpusmill.errors import ClusterError, CorpusmillError
from corpusmill.runtime.workers import Call

# A new worker imports libraries and loads models for a second or two. It is worth that if it has so much input to
# itself, or if calls have waited so long, as they do for a slow function of the user's.
_INPUT_BYTES_PER_WORKER = 2 << 20
_SECONDS_OF_WAITING = 3


class WorkerCrashedError(Exception):
    """Named as Ray names it, so that events and messages do not depend on the engine."""


def _serve(connection: Connection) -> None:
    die_with_parent()
    # A user's own processes start in the platform's usual way, however this one was started.
    multiprocessing.set_start_method(None, force=True)
    # The job's output carries its results, and what a user's function prints may be a document's text.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    collect_garbage_seldom()
    while True:
        name, pickled_call, pause = connection.recv()
        time.sleep(pause)
        try:
            connection.send((pickle.loads(pickled_call)(), None))
        except (CorpusmillError, OSError) as error:
            connection.send((None, error))
        except Exception as error:  # It may be of a kind that the job cannot unpickle.
            unforeseen = ClusterError(f"{name} raised {type(error).__name__}: {error}")
            unforeseen.add_note(traceback.format_exc())
            connection.send((None, unforeseen))


class _Worker:
    def __init__(self, method: str) -> None:
        context: Any = multiprocessing.get_context(method)
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,))
        self.process.start()
        theirs.close()

    def start(self, call: Call, pause: float) -> None:
        message = call[0], pickle.dumps(call[1]), pause
        try:
            self.connection.send(message)
        except OSError:
            self.end()  # It died while idle, which `outcome` reports.

    def has_answered(self) -> bool:
        # A process that the worker started may keep the connection open after the worker's death.
        return bool(self.connection.poll()) or not self.process.is_alive()

    def outcome(self) -> tuple[Any, Exception | None]:
        try:
            if self.connection.poll():
                value, error = self.connection.recv()
                return value, error
        except (EOFError, OSError):
            pass
        self.end()
        return None, WorkerCrashedError()

    def end(self) -> None:
        self.process.kill()
        self.process.join()


@cache
def _cores() -> int:
    import joblib  # It knows a container's quota, as Ray does.

    return int(joblib.cpu_count())


class Processes:
    """A job's workers, which all its stages share. Make it before the job starts a thread or opens a connection."""

    def __init__(self, most: int | None) -> None:
        self._most = most
        self.input_bytes = 0
        # A fork already has the job's imports. Later the job has threads, and macOS cannot fork safely at all.
        self._idle = [_Worker("fork") for _ in range(min(most or 2, 2))] if sys.platform == "linux" else []

    def wanted(self, seconds_waited: float = 0) -> int:
        by_size = ceil(self.input_bytes / _INPUT_BYTES_PER_WORKER)
        if seconds_waited > _SECONDS_OF_WAITING:
            return self._most or _cores()
        return 1 if by_size <= 1 else min(by_size, self._most or _cores())

    def take(self) -> _Worker:
        """The one that worked last, since it has the models loaded."""
        return self._idle.pop() if self._idle else _Worker("spawn")

    def give_back(self, worker: _Worker) -> None:
        if worker.process.is_alive():
            self._idle.append(worker)

    def end(self) -> None:
        while self._idle:
            self._idle.pop().end()


class ProcessWorkers:
    def __init__(self, stage: str, processes: Processes) -> None:
        self._stage, self._processes = stage, processes

    def cpus(self) -> int:
        return self._processes.wanted()

    def run(self, what: str, calls: Sequence[Call], gpus: float) -> Iterator[tuple[int, Any]]:
        assert not gpus, "only Ray shares out GPUs"
        waiting = deque((call, 0.0) for call in range(len(calls)))
        busy: dict[_Worker, int] = {}
        failures, lines = Failures(dead_nodes=tuple), ProgressLines(self._stage, len(calls), what)
        started, done = time.monotonic(), 0
        try:
            while done < len(calls):
                while waiting and len(busy) < self._processes.wanted(time.monotonic() - started):
                    call, pause = waiting.popleft()
                    busy[worker := self._processes.take()] = call
                    worker.start(calls[call], pause)
                wait([worker.connection for worker in busy], timeout=0.5)
                for worker in [worker for worker in busy if worker.has_answered()]:
                    (value, fault), call = worker.outcome(), busy.pop(worker)
                    self._processes.give_back(worker)
                    if fault is None:
                        done += 1
                        yield call, value
                        lines.say(done)
                        continue
                    if not isinstance(fault, WorkerCrashedError) and not worth_another_try(fault):
                        raise fault
                    failure = failures.add(call, type(fault).__name__, node=None, lost_node=False)
                    if is_of_storage(fault) and failure.is_last:
                        raise fault
                    yield call, failure
                    waiting.append((call, pause_after(fault, failure)))
        finally:
            # A stage that starts over, as after a damaged file, must not compete with its own earlier calls.
            for worker in busy:
                worker.end()
