"""`corpusmill.stage`: the interface of a function over an Arrow batch, which our annotators and users' stages share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import update_wrapper
from typing import Any, Never

from corpusmill.errors import UserError


class StageFunction:
    """Still the function that it was, so that a test can call it."""

    def __init__(
        self,
        function: Callable[..., Any],
        signals: tuple[str, ...],
        labels: tuple[str, ...],
        reads: tuple[str, ...] | None,
        version: str | None,
    ) -> None:
        self.function, self.signals, self.labels, self.reads, self.version = function, signals, labels, reads, version
        update_wrapper(self, function)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


@dataclass(frozen=True)
class PinnedStage:
    """A stage function and all else that its result depends on. The plan stores this, and a piece takes it."""

    name: str = field(compare=False)
    target: str
    code: str
    """The function's version, or else the checksum of its source."""
    signals: Sequence[str]
    labels: Sequence[str]
    settings: dict[str, Any]
    files: dict[str, str] = field(default_factory=dict)
    """The settings that are files, each with its name in the work folder."""
    prefix: str = ""
    folder: str | None = field(default=None, compare=False)
    depends_on: str = ""
    tuning: dict[str, Any] = field(default_factory=dict, compare=False)
    """Settings that change no result."""

    @property
    def stage_name(self) -> str:
        return self.name

    @property
    def edits_text(self) -> bool:
        return not (self.signals or self.labels)


def pin_function(
    ours: StageFunction, files: dict[str, str] | None = None, depends_on: str = "", **settings: Any
) -> PinnedStage:
    """For our own functions, which are pinned by their version."""
    assert ours.version is not None
    name = ours.function.__name__
    target = f"{ours.function.__module__}:{name}"
    return PinnedStage(
        name, target, ours.version, ours.signals, ours.labels, settings, files or {}, depends_on=depends_on
    )


def _names(given: str | Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def stage(
    *misplaced: Never,
    signals: str | Sequence[str] = (),
    labels: str | Sequence[str] = (),
    edits_text: bool = False,
    reads: str | Sequence[str] | None = None,
    version: int | str | None = None,
) -> Callable[[Callable[..., Any]], StageFunction]:
    """Make a stage of ``function(batch, **settings)``, which returns a column for each name that it declares.

    The batch is a ``pyarrow.RecordBatch`` of documents. A recipe's settings are checked against the annotations of the
    other parameters.

    :param signals: the columns of numbers that it adds, which a recipe's ``filter`` can bound.
    :param labels: the columns of text that it adds.
    :param edits_text: in place of those, it returns a new ``text``. It then runs before dedup.
    :param reads: the only columns that it needs, so that the others are not fetched.
    :param version: if given, work is redone when this changes, and not whenever the source does.
    """
    if misplaced or edits_text == bool(signals or labels):
        raise UserError("A stage either adds columns, as in @stage(signals=[...]), or has edits_text=True")
    read, named = None if reads is None else _names(reads), None if version is None else f"version {version}"
    return lambda function: StageFunction(function, _names(signals), _names(labels), read, named)
