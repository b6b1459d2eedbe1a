"""What a stage is given to work with."""

import resource
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from corpusmill.errors import UserError
from corpusmill.recipe.models import Recipe
from corpusmill.store.events import EventLog
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Piece, Result, read_marker, read_markers, write_marker

Call = tuple[str, Callable[[], Any]]
"""A function for a worker to run, and its name in messages."""


class Workers(Protocol):
    def cpus(self) -> int: ...

    def run(self, what: str, calls: Sequence[Call]) -> Iterator[tuple[int, Any]]:
        """Each call's index and value, as it finishes."""


class NotReadyError(UserError):
    def __init__(self, stage: str) -> None:
        super().__init__(f"This task's input is not there yet. Run the task '{stage}' first.")


def _measured(call: Callable[[], Any]) -> tuple[Any, float, int]:
    started = time.process_time()
    value = call()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return value, time.process_time() - started, peak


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
    reused: bool = field(default=True, init=False)

    def __post_init__(self) -> None:
        self.work = Folder(self.recipe.work_location)
        self.output = Folder(self.recipe.output)
        self.events = EventLog(self.output, self.run, self.stage)
        self._started = time.process_time()
        self._worker_seconds = 0.0
        self._peak_memory = 0

    def usage(self) -> dict[str, Any]:
        seconds = self._worker_seconds + time.process_time() - self._started
        return {"cpu_seconds": round(seconds, 2), "reused": self.reused, "peak_memory_bytes": self._peak_memory}

    def call(self, what: str, calls: Sequence[Call]) -> list[Any]:
        """Run on the workers, keeping nothing."""
        values: list[Any] = [None] * len(calls)
        if calls:
            self.reused = False
            measured = [(name, partial(_measured, call)) for name, call in calls]
            for index, (values[index], seconds, peak) in self.workers.run(what, measured):
                self._worker_seconds += seconds
                self._peak_memory = max(self._peak_memory, peak)
                self.events.add("piece_done", piece=calls[index][0], cpu_seconds=seconds, peak_memory_bytes=peak)
        return values

    def compute(self, what: str, pieces: Sequence[Piece]) -> list[Result]:
        """The pieces' results, from their markers or else from the workers."""
        markers = read_markers(self.work, pieces)
        missing = [piece for piece, marker in zip(pieces, markers, strict=True) if marker is None]
        computed = iter(self.call(what, [(piece.key, partial(piece, self.work)) for piece in missing]))
        return [next(computed) if marker is None else marker for marker in markers]

    def require(self, stage: str, pieces: Sequence[Piece]) -> list[Result]:
        """The results of an earlier stage's pieces."""
        results = [marker for marker in read_markers(self.work, pieces) if marker is not None]
        if len(results) < len(pieces):
            raise NotReadyError(stage)
        return results

    def summarize(self, key: str, make: Callable[[], Result]) -> Result:
        """A marker for a whole stage, so that a rerun and later stages read one file in place of each piece's."""
        result = read_marker(self.work, key)
        if result is None:
            self.reused = False
            result = make()
            write_marker(self.work, key, result)
        return result

    def summary(self, stage: str, key: str) -> Result:
        result = read_marker(self.work, key)
        if result is None:
            raise NotReadyError(stage)
        return result
