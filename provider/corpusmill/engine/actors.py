"""Runs a stage's calls on a pool of Ray actors, each of which loads a model once and keeps its share of a GPU.

Ray ends a worker after every task that had a GPU, and may give a task's worker to another step that has another model.
"""

import pickle
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from typing import Any

from corpusmill.engine.attempts import Failures, is_of_storage, pause_after
from corpusmill.engine.garbage import collect_garbage_seldom
from corpusmill.engine.protocol import ProgressLines
from corpusmill.engine.ray_client import connect, is_lost_node, outcome_of, ray_nodes
from corpusmill.runtime.workers import Call

# Actors that cannot be placed yet show an autoscaler the demand.
_FEWEST_ASKED_FOR = 16


class ModelActor:
    def node(self) -> str:
        import ray

        collect_garbage_seldom()
        return str(ray.get_runtime_context().get_node_id())

    def run(self, pickled_call: bytes, pause: float) -> Any:
        time.sleep(pause)
        return pickle.loads(pickled_call)()


@cache
def _actor_class() -> Any:
    return connect().remote(ModelActor)


@dataclass
class _Actor:
    handle: Any
    node: str | None = None
    call: int | None = None
    """None while it starts."""


class _Pool:
    """An actor gets a call only when it is ready, so no call waits for one that the cluster has no room for."""

    def __init__(self, calls: Sequence[Call], gpus: float, cpus: int) -> None:
        self._calls, self._resources = calls, {"num_cpus": cpus, "num_gpus": gpus or None}
        self._waiting = deque((call, 0.0) for call in range(len(calls)))
        self._failures = Failures(lambda: {node["NodeID"] for node in ray_nodes(alive=False)})
        self.actors: dict[Any, _Actor] = {}
        """By the answer that each owes."""
        self.done = 0

    def resize(self) -> None:
        starting = [answer for answer, actor in self.actors.items() if actor.call is None]
        for answer in starting[len(self._waiting) :]:
            connect().kill(self.actors.pop(answer).handle)
        most = max(2 * (len(self.actors) - len(starting)), _FEWEST_ASKED_FOR)
        for _ in range(min(len(self._waiting) - len(starting), most - len(self.actors))):
            handle = _actor_class().options(**self._resources).remote()
            self.actors[handle.node.remote()] = _Actor(handle)

    def _employ(self, actor: _Actor) -> None:
        if not self._waiting:
            connect().kill(actor.handle)  # Another job may be waiting for its core.
            return
        actor.call, pause = self._waiting.popleft()
        name, function = self._calls[actor.call]
        self.actors[actor.handle.run.options(name=name).remote(pickle.dumps(function), pause)] = actor

    def answered(self, answer: Any) -> Iterator[tuple[int, Any]]:
        call = self.actors[answer].call
        value, fault = outcome_of(answer, "An actor" if call is None else self._calls[call][0])
        actor = self.actors.pop(answer)
        if fault is None:
            actor.node = actor.node or value
            self._employ(actor)
            if call is not None:
                self.done += 1
                yield call, value
            return
        connect().kill(actor.handle)
        if call is None and not self._waiting:
            return
        # An actor that cannot start counts against a call, or such actors would be replaced for ever.
        call = self._waiting.popleft()[0] if call is None else call
        failure = self._failures.add(call, type(fault).__name__, actor.node, is_lost_node(fault))
        if is_of_storage(fault) and failure.is_last:
            raise fault
        yield call, failure
        self._waiting.append((call, pause_after(fault, failure)))

    def close(self) -> None:
        for actor in self.actors.values():
            connect().kill(actor.handle)


def run_on_actors(calls: Sequence[Call], gpus: float, cpus: int, lines: ProgressLines) -> Iterator[tuple[int, Any]]:
    with closing(_Pool(calls, gpus, cpus)) as pool:
        while pool.done < len(calls):
            pool.resize()
            before = pool.done
            yield from pool.answered(connect().wait(list(pool.actors))[0][0])
            if pool.done > before:
                lines.say(pool.done)
