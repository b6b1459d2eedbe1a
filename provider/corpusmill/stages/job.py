"""What a stage is given to work with."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from corpusmill.errors import ClusterError, UserError
from corpusmill.recipe.dates import RunDate
from corpusmill.recipe.models import Recipe
from corpusmill.stages.devices import with_gpu
from corpusmill.stages.measuring import Measured, measured
from corpusmill.stages.naming import describe
from corpusmill.store.events import EventLog
from corpusmill.store.folder import Folder
from corpusmill.store.needs import write_needs
from corpusmill.store.outages import outlasting_outages
from corpusmill.store.pieces import Piece, Result, read_marker, read_markers, write_marker

Call = tuple[str, Callable[[], Any]]
"""A function for a worker to run, and its name in messages."""


@dataclass(frozen=True)
class Setback:
    """A try that came to nothing, though another may not."""

    cause: str
    tries: int
    is_last: bool


class Workers(Protocol):
    def cpus(self) -> int: ...

    def run(self, what: str, calls: Sequence[Call], gpus: float) -> Iterator[tuple[int, Any]]:
        """Each call's index and value, as it finishes. Before that, a `Setback` for each try that is lost."""


class InThisProcess:
    """For a process that is no part of a Ray cluster, such as a container stage's pod."""

    def cpus(self) -> int:
        return 1

    def run(self, what: str, calls: Sequence[Call], gpus: float) -> Iterator[tuple[int, Any]]:
        return enumerate(call() for _, call in calls)


class NotReadyError(UserError):
    def __init__(self, stage: str) -> None:
        super().__init__(f"This task's input is not there yet. Run the task '{stage}' first.")


def _counts(value: Any) -> dict[str, int]:
    return {name: count for name, count in value.items() if type(count) is int} if isinstance(value, dict) else {}


@dataclass
class Job:
    recipe: Recipe
    run: str
    stage: str
    workers: Workers
    plan: str | None = None
    """The key that `plan` returned. Without it, as under `airflow tasks test`, the input is listed again."""
    part: dict[str, Any] | None = None
    """A mapped task's share of the work; None for all of it."""
    date: RunDate | None = None
    has_pods: bool = False
    has_gpus: bool = False
    reused: bool = field(default=True, init=False)

    def __post_init__(self) -> None:
        self.work = Folder(self.recipe.work_location)
        self.output = Folder(self.recipe.output)
        self.events = EventLog(self.output, self.run, self.stage)
        self.needed: set[str] = set()
        """The keys of the pieces and summaries that this job has used."""
        self.volume: dict[str, int] = {}
        """The documents and bytes that the stage has worked on, for Airflow's metrics."""
        self._started = time.process_time()
        self._started_at = time.monotonic()
        self._worker_seconds = 0.0
        self._peak_memory = 0
        self.pieces_computed = 0
        # Keys and not counts, because a stage starts over after an outage and finds its own pieces.
        self._wanted: set[str] = set()
        self._lacked: set[str] = set()

    def usage(self) -> dict[str, Any]:
        seconds = round(self._worker_seconds + time.process_time() - self._started, 2)
        times = {"seconds": round(time.monotonic() - self._started_at, 2), "cpu_seconds": seconds}
        pieces = {"pieces_computed": self.pieces_computed, "pieces_reused": len(self._wanted - self._lacked)}
        return {**times, "reused": self.reused, "peak_memory_bytes": self._peak_memory, **pieces}

    def _record(self, name: str, done: Measured) -> None:
        self._worker_seconds += done.cpu_seconds
        self._peak_memory = max(self._peak_memory, done.peak_memory_bytes)
        self.pieces_computed += 1
        self.events.add("piece_started", done.started, piece=name)
        cost = {"cpu_seconds": done.cpu_seconds, "peak_memory_bytes": done.peak_memory_bytes}
        self.events.add("piece_done", done.ended, piece=name, counts=_counts(done.value), **cost)

    def call(
        self,
        what: str,
        calls: Sequence[Call],
        in_words: Callable[[int], str] | None = None,
        gpus: float = 0,
        on_value: Callable[[Any], None] = lambda value: None,
    ) -> list[Any]:
        """Run on the workers, keeping nothing. `on_value` sees each value as it arrives, and may raise."""
        values: list[Any] = [None] * len(calls)
        if not calls:
            return values
        self.reused = False
        patiently = partial(outlasting_outages, self.recipe.storage_timeout)
        wrapped: list[Call] = [
            (name, partial(patiently, partial(measured, partial(with_gpu, call) if gpus else call)))
            for name, call in calls
        ]
        for index, outcome in self.workers.run(what, wrapped, gpus):
            name = calls[index][0]
            if isinstance(outcome, Setback):
                event = "piece_failed" if outcome.is_last else "piece_retried"
                self.events.add(event, piece=name, cause=outcome.cause, tries=outcome.tries)
                if outcome.is_last:
                    subject = in_words(index) if in_words else name
                    raise ClusterError(f"{subject} killed its worker {outcome.tries} times ({outcome.cause})")
            else:
                values[index] = outcome.value
                self._record(name, outcome)
                on_value(outcome.value)
            self.events.save_if_due()
        return values

    def _markers(self, pieces: Sequence[Piece]) -> list[Result | None]:
        self.needed.update(piece.key for piece in pieces)
        return read_markers(self.work, pieces)

    def _missing(self, pieces: Sequence[Piece], markers: Sequence[Result | None]) -> list[Piece]:
        missing = [piece for piece, marker in zip(pieces, markers, strict=True) if marker is None]
        self._wanted.update(piece.key for piece in pieces)
        self._lacked.update(piece.key for piece in missing)
        return missing

    def missing(self, pieces: Sequence[Piece]) -> list[Piece]:
        return self._missing(pieces, self._markers(pieces))

    def compute(
        self, what: str, pieces: Sequence[Piece], gpus: float = 0, on_result: Callable[[Result], None] = lambda _: None
    ) -> list[Result]:
        """The pieces' results, from their markers or else from the workers. `on_result` sees the latter."""
        markers = self._markers(pieces)
        missing = self._missing(pieces, markers)
        calls: list[Call] = [(piece.key, partial(piece, self.work)) for piece in missing]
        computed = iter(self.call(what, calls, lambda index: describe(self.work, missing[index]), gpus, on_result))
        return [next(computed) if marker is None else marker for marker in markers]

    def require(self, stage: str, pieces: Sequence[Piece]) -> list[Result]:
        """The results of an earlier stage's pieces."""
        results = [marker for marker in self._markers(pieces) if marker is not None]
        if len(results) < len(pieces):
            raise NotReadyError(stage)
        return results

    def summarize(self, key: str, make: Callable[[], Result]) -> Result:
        """A marker for a whole stage, so that a rerun and later stages read one file in place of each piece's."""
        result = read_marker(self.work, key)
        if result is None:
            self.reused = False
            result = make()
            write_needs(self.work, key, self.needed)
            write_marker(self.work, key, result)
        return result

    def summary(self, stage: str, key: str) -> Result:
        result = read_marker(self.work, key)
        if result is None:
            raise NotReadyError(stage)
        self.needed.add(key)
        return result
