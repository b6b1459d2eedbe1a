"""Runs a stage's calls as Ray tasks, with retries and progress."""

import pickle
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

from corpusmill.engine.actors import run_on_actors
from corpusmill.engine.attempts import Durations, Failures, is_of_storage, pause_after
from corpusmill.engine.garbage import collect_garbage_seldom
from corpusmill.engine.protocol import ProgressLines
from corpusmill.engine.ray_client import connect, is_lost_node, outcome_of, ray_nodes
from corpusmill.errors import UserError
from corpusmill.runtime.workers import Call, SecondAttempt

_NOTES = "corpusmill"
"""The namespace in Ray's key-value store where each attempt notes its node, which Ray does not tell its caller.
A round has a note too, for as long as its tasks are wanted."""


def _run(pickled_call: bytes, pause: float, round: str, note: str) -> tuple[Any, float] | None:
    import ray

    store = ray.experimental.internal_kv
    time.sleep(pause)
    if not store._internal_kv_exists(round, namespace=_NOTES):
        return None
    store._internal_kv_put(note, ray.get_runtime_context().get_node_id(), namespace=_NOTES)
    collect_garbage_seldom()
    started = time.monotonic()
    return pickle.loads(pickled_call)(), time.monotonic() - started


@cache
def _remote_run(gpus: float) -> Any:
    # The retries are ours, since Ray tells nobody of its own.
    # Ray ends a worker after a task that had a GPU, which frees that GPU's memory.
    return connect().remote(num_cpus=1, num_gpus=gpus or None, max_retries=0)(_run)


@dataclass
class _Attempt:
    call: int
    note: str
    among_the_last_since: float | None = None

    def node(self) -> str | None:
        """None until it has started."""
        noted = connect().experimental.internal_kv._internal_kv_get(self.note, namespace=_NOTES)
        return noted.decode() if noted else None


class _Round:
    """The attempts at one list of calls."""

    def __init__(self, calls: Sequence[Call], gpus: float) -> None:
        self._calls, self._gpus, self._id = calls, gpus, uuid.uuid4().hex
        self._failures = Failures(lambda: {node["NodeID"] for node in ray_nodes(alive=False)})
        self._durations = Durations()
        self._started_twice: set[int] = set()
        self._submitted = 0
        self.running: dict[Any, _Attempt] = {}
        self.done = 0
        connect().experimental.internal_kv._internal_kv_put(self._id, "open", namespace=_NOTES)

    def submit(self, call: int, pause: float = 0, away_from: str | None = None) -> None:
        name, function = self._calls[call]
        self._submitted += 1
        attempt = _Attempt(call, f"{self._id}/{self._submitted}")
        where = {"label_selector": {"ray.io/node-id": f"!{away_from}"}} if away_from else {}
        remote = _remote_run(self._gpus).options(name=name, **where)
        self.running[remote.remote(pickle.dumps(function), pause, self._id, attempt.note)] = attempt

    def _cancel(self, tasks: Sequence[Any]) -> None:
        """Only those that have started: cancelling a task just as it starts makes Ray abort the whole job."""
        for task in tasks:
            if self.running.pop(task).node():
                connect().cancel(task, force=True)

    def finished(self, task: Any) -> Iterator[tuple[int, Any]]:
        if (attempt := self.running.pop(task, None)) is None:
            return  # The call's other attempt came first.
        call, name = attempt.call, self._calls[attempt.call][0]
        twins = (
            [other for other, its in self.running.items() if its.call == call] if call in self._started_twice else []
        )
        value, fault = outcome_of(task, name)
        if fault is None:
            self._cancel(twins)
            self._durations.add(name, value[1])
            self.done += 1
            yield call, value[0]
            return
        failure = self._failures.add(call, type(fault).__name__, attempt.node(), is_lost_node(fault))
        if is_of_storage(fault) and failure.is_last:
            raise fault
        yield call, failure
        # A second attempt that has not started may be waiting for a node that will never come.
        if not any(self.running[twin].node() for twin in twins):
            self._cancel(twins)
            self._started_twice.discard(call)
            self.submit(call, pause_after(fault, failure))

    def start_slow_calls_again(self, cpus: int) -> Iterator[tuple[int, SecondAttempt]]:
        """Only at the end, when a core would otherwise be idle. A piece's two attempts write the same files."""
        now = time.monotonic()
        for attempt in list(self.running.values()) if len(self.running) < cpus else ():
            attempt.among_the_last_since = attempt.among_the_last_since or now
            name, waited = self._calls[attempt.call][0], now - attempt.among_the_last_since
            # The first test needs no word from the cluster, and is the weaker one.
            if attempt.call in self._started_twice or not self._durations.is_slow(name, waited, nodes=2):
                continue
            nodes = sum(bool(node["Resources"].get("CPU")) for node in ray_nodes(alive=True))
            if self._durations.is_slow(name, waited, nodes) and connect().available_resources().get("CPU", 0) >= 1:
                self._started_twice.add(attempt.call)
                self.submit(attempt.call, away_from=attempt.node() if nodes > 1 else None)
                yield attempt.call, SecondAttempt()

    def close(self) -> None:
        """A stage that starts over, as after a damaged file, must not wait behind its own earlier tasks.

        They are not cancelled, for the reason above. Without the round's note, each returns as soon as it starts.
        """
        connect().experimental.internal_kv._internal_kv_del(self._id, del_by_prefix=True, namespace=_NOTES)


class RayWorkers:
    def __init__(self, stage: str, may_get_gpus: bool = False) -> None:
        self._stage, self._may_get_gpus = stage, may_get_gpus

    def cpus(self) -> int:
        return max(int(connect().cluster_resources().get("CPU", 0)), 1)

    def _check_gpus(self, gpus: float) -> None:
        if gpus and not self._may_get_gpus and gpus > connect().cluster_resources().get("GPU", 0):
            raise UserError(f"{self._stage} needs a GPU, since the recipe sets gpus, and the Ray cluster has none")

    def run_on_actors(self, what: str, calls: Sequence[Call], gpus: float, cpus: int) -> Iterator[tuple[int, Any]]:
        self._check_gpus(gpus)
        return run_on_actors(calls, gpus, cpus, ProgressLines(self._stage, len(calls), what))

    def run(self, what: str, calls: Sequence[Call], gpus: float) -> Iterator[tuple[int, Any]]:
        self._check_gpus(gpus)
        cpus, waiting = self.cpus(), iter(range(len(calls)))
        # Enough waiting tasks for an autoscaler to see the demand, and not a million.
        window = max(1024, 2 * cpus)
        lines = ProgressLines(self._stage, len(calls), what)
        with closing(_Round(calls, gpus)) as round:
            while round.done < len(calls):
                for index in islice(waiting, max(window - len(round.running), 0)):
                    round.submit(index)
                finished, _ = connect().wait(list(round.running), num_returns=len(round.running), timeout=0.5)
                for task in finished:
                    yield from round.finished(task)
                if finished:
                    lines.say(round.done)
                else:
                    yield from round.start_slow_calls_again(self.cpus())
