"""Hands a job's calls to the workers, and keeps its events and its account of time and memory."""

import time
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from functools import partial
from typing import Any

from corpusmill.errors import ClusterError
from corpusmill.runtime.devices import with_gpu
from corpusmill.runtime.measuring import Measured, measured
from corpusmill.runtime.workers import Actors, Call, FailedAttempt, SecondAttempt, WithActors, Workers
from corpusmill.store.events import EventLog
from corpusmill.store.outages import outlasting_outages


def _counts(value: Any) -> dict[str, int]:
    fields = vars(value) if is_dataclass(value) else value if isinstance(value, dict) else {}
    return {name: count for name, count in fields.items() if type(count) is int}


class Executor:
    def __init__(self, workers: Workers, events: EventLog, storage_timeout: float) -> None:
        self.workers, self.events = workers, events
        self._patiently = partial(outlasting_outages, storage_timeout)
        self.reused = True
        self.pieces_computed = 0
        # Keys and not counts, because a stage starts over after an outage and then finds its own pieces.
        self.wanted: set[str] = set()
        self.lacked: set[str] = set()
        self._started = time.process_time()
        self._started_at = time.monotonic()
        self._worker_seconds = 0.0
        self._peak_memory = 0

    def usage(self) -> dict[str, Any]:
        seconds = round(self._worker_seconds + time.process_time() - self._started, 2)
        times = {"seconds": round(time.monotonic() - self._started_at, 2), "cpu_seconds": seconds}
        pieces = {"pieces_computed": self.pieces_computed, "pieces_reused": len(self.wanted - self.lacked)}
        return {**times, "reused": self.reused, "peak_memory_bytes": self._peak_memory, **pieces}

    def _record(self, name: str, done: Measured) -> None:
        self.pieces_computed += 1
        self.events.add("piece_started", done.started, piece=name)
        cost = {"cpu_seconds": done.cpu_seconds, "peak_memory_bytes": done.peak_memory_bytes}
        self.events.add("piece_done", done.ended, piece=name, counts=_counts(done.value), **cost)

    def _record_failure(self, name: str, failure: FailedAttempt, in_words: Callable[[], str]) -> None:
        event = "piece_failed" if failure.is_last else "piece_retried"
        self.events.add(event, piece=name, cause=failure.cause, tries=failure.tries, lost_node=failure.lost_node)
        if failure.is_last:
            if failure.lost_node:
                raise ClusterError(f"{in_words()} lost its node {failure.tries} times ({failure.cause})")
            raise ClusterError(f"{in_words()} killed its worker {failure.tries} times ({failure.cause})")

    def call(
        self,
        what: str,
        calls: Sequence[Call],
        *,
        in_words: Callable[[int], str] | None = None,
        gpus: float = 0,
        on_value: Callable[[Any], None] = lambda value: None,
        only_reads: bool = False,
        actors: Actors | None = None,
    ) -> list[Any]:
        """`on_value` sees each value as it arrives, and may raise. Calls that only read leave the stage `reused`."""
        values: list[Any] = [None] * len(calls)
        if not calls:
            return values
        self.reused &= only_reads
        wrapped: list[Call] = [
            (name, partial(self._patiently, partial(measured, partial(with_gpu, call) if gpus else call)))
            for name, call in calls
        ]
        if actors and isinstance(self.workers, WithActors):
            outcomes = self.workers.run_on_actors(what, wrapped, gpus, actors.cpus)
        else:
            outcomes = self.workers.run(what, wrapped, gpus)
        for index, outcome in outcomes:
            name = calls[index][0]
            if isinstance(outcome, FailedAttempt):
                self._record_failure(name, outcome, partial(in_words, index) if in_words else partial(str, name))
            elif isinstance(outcome, SecondAttempt):
                self.events.add("piece_started_twice", piece=name)
            else:
                values[index] = outcome.value
                self._worker_seconds += outcome.cpu_seconds
                self._peak_memory = max(self._peak_memory, outcome.peak_memory_bytes)
                if not only_reads:
                    self._record(name, outcome)
                on_value(outcome.value)
            self.events.save_if_due()
        return values
