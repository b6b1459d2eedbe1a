"""All that a stage is given to work with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Protocol, TypeVar

from corpusmill.recipe.dates import RunDate
from corpusmill.recipe.models import Recipe
from corpusmill.runtime.declaration import Stage
from corpusmill.runtime.executor import Executor
from corpusmill.runtime.pieces import Piece, parser_of, stored_results
from corpusmill.runtime.pins import Pinned, seen_from
from corpusmill.runtime.workers import Actors
from corpusmill.store.folder import Folder
from corpusmill.store.work import WorkFolder


class Entry(Protocol):
    """A dataclass that is listed in manifests. Declarations name it by its kind."""

    kind: ClassVar[str]


E = TypeVar("E", bound=Entry)
R = TypeVar("R")


@dataclass(frozen=True)
class Run:
    """What all jobs of one run share."""

    name: str
    stages: Sequence[Stage]
    work: WorkFolder
    output: Folder
    date: RunDate | None = None
    has_pods: bool = False
    has_gpus: bool = False


@dataclass
class Job:
    stage: Stage
    run: Run
    recipe: Recipe
    """Only the keys that the stage declares. With `sources`, the keys for documents are in `of(source).recipe`."""
    pinned: Pinned
    """Those of this stage and of the stages before it."""
    executor: Executor
    inputs: Callable[[str], dict[str, list[Any]]]
    """From a kind to the stored entries of each earlier stage that adds it."""
    recipes: dict[str, Recipe] = field(default_factory=dict)
    """By the source's name, which is empty for a recipe with `input`."""
    needed: set[str] = field(default_factory=set)
    """The keys of the work files that the stage's result was made of, which `clean` leaves alone."""
    provisional: set[str] = field(default_factory=set)
    """The keys of pieces that a later run has to compute again, so that it does not take the stage as done."""
    steps: dict[str, int] = field(default_factory=dict)
    added: dict[str, list[Any]] = field(default_factory=dict)
    volume: dict[str, int] = field(default_factory=dict)
    """The documents and bytes that the stage has worked on, for Airflow's metrics."""

    @property
    def work(self) -> WorkFolder:
        return self.run.work

    def of(self, source: str) -> "Job":
        """The same job, with one source's settings and pins."""
        return replace(self, recipe=self.recipes[source], pinned=seen_from(source, self.pinned)) if source else self

    def by_source(self) -> dict[str, "Job"]:
        return {source: self.of(source) for source in self.recipes}

    def read_all(self, entry: type[E]) -> dict[str, list[E]]:
        """By the stage that added them. A mapped task gets only the entries of its own shards."""
        assert entry.kind in self.stage.reads, f"{self.stage.name} does not declare that it reads {entry.kind}"
        return {stage: list(map(parser_of(entry), stored)) for stage, stored in self.inputs(entry.kind).items()}

    def read(self, entry: type[E]) -> list[E]:
        """Those of the last stage that adds such entries. There are none if the recipe has no such stage."""
        return next(reversed(self.read_all(entry).values()), [])

    def add(self, entry: type[E], entries: Sequence[E]) -> None:
        """To the stage's manifest. A mapped task adds one for each of its shards."""
        assert entry.kind in self.stage.adds, f"{self.stage.name} does not declare that it adds {entry.kind}"
        self.added[entry.kind] = list(entries)

    def stored(self, pieces: Sequence[Piece[R]]) -> list[R | None]:
        """The results of the pieces that are done, and None for the others."""
        results = stored_results(self.work, pieces)
        self.steps |= {piece.step.target: piece.step.version for piece in pieces}
        self.needed.update(piece.key for piece in pieces)
        self.executor.wanted.update(piece.key for piece in pieces)
        self.executor.lacked.update(piece.key for piece, result in zip(pieces, results, strict=True) if result is None)
        return results

    def compute(
        self,
        what: str,
        pieces: Sequence[Piece[R]],
        gpus: float = 0,
        on_result: Callable[[R], None] = lambda _: None,
        actors: Actors | None = None,
    ) -> list[R]:
        """The pieces' results, from their markers or else from the workers. `on_result` sees only the latter."""
        assert self.stage.uses_gpus or not gpus, f"{self.stage.name} does not declare that it uses GPUs"
        stored = self.stored(pieces)
        missing = [piece for piece, result in zip(pieces, stored, strict=True) if result is None]
        computed = iter(
            self.executor.call(
                what,
                [(piece.key, partial(piece, self.work)) for piece in missing],
                in_words=lambda index: missing[index].in_words(self.work),
                gpus=gpus,
                on_value=on_result,
                actors=actors,
            )
        )
        return [next(computed) if result is None else result for result in stored]
