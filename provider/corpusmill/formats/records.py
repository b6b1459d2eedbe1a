"""What every reader yields, and the rules that all readers share."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import pyarrow as pa

from corpusmill.errors import StorageError, UserError

MAX_TEXT_BYTES = 16 << 20
BATCH_BYTES = 2 << 20
FIELD = "field."
"""Leads the name of each of the input's other fields, so that none collides with a column of ours."""

_TEXT_NAMES = ("text", "contents", "content", "raw_content", "body", "document")
_ID_NAMES = ("id", "doc_id", "document_id", "_id", "uuid")


@dataclass(frozen=True)
class Layout:
    text: str
    id: str | None


@dataclass(frozen=True)
class Extent:
    """The part of a file that one reader takes, in the format's own unit."""

    start: int = 0
    stop: int | None = None
    first_position: int = 1


@dataclass(frozen=True)
class Survey:
    layout: Layout
    size: int
    """About how many bytes the records take, uncompressed."""


@dataclass
class Records:
    read: int
    table: pa.Table | None = None
    """`id` (null if the record has none), `text`, `position`, and the other fields."""
    errors: list[tuple[int, str]] = field(default_factory=list)
    """A position and a reason."""


@dataclass(frozen=True)
class Reader:
    survey: Callable[[BinaryIO, str, int, str | None, str | None], Survey]
    """Takes the file, its name and size, and the text and id columns that the recipe names."""
    divide: Callable[[BinaryIO, str, int, int], list[Extent]]
    """Takes the file, its name and size, and the number of parts wanted."""
    read: Callable[[BinaryIO, str, Layout, Extent], Iterator[Records]]


def find_layout(name: str, columns: Iterable[str], text: str | None, id: str | None) -> Layout:
    present = list(columns)

    def find(role: str, named: str | None, usual: tuple[str, ...]) -> str | None:
        by_lower_case = {column.lower(): column for column in reversed(present)}
        found = named or next((n if n in present else by_lower_case[n] for n in usual if n in by_lower_case), None)
        if found not in present and (named or role == "text"):
            listed = ", ".join(column[:40] for column in present[:40])
            raise UserError(
                f"{name} has no {role} column{f' {named!r}' if named else ''}. Its columns are: {listed}. "
                f"Name the right one in the recipe, as columns: {{{role}: NAME}}."
            )
        return found

    return Layout(str(find("text", text, _TEXT_NAMES)), find("id", id, _ID_NAMES))


class Source(io.RawIOBase):
    """An input file whose I/O faults are no OSErrors, which decoders also raise for corrupt data."""

    def __init__(self, file: pa.NativeFile, name: str) -> None:
        self._file = file
        self._name = name

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._file.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._file.readinto(buffer))
        except OSError as error:
            raise StorageError(f"Cannot read {self._name}: {error}") from None
