"""What every reader yields, and the rules that all readers share."""

import io
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, BinaryIO, Literal

import pyarrow as pa

from corpusmill.errors import StorageError, UserError

MAX_TEXT_BYTES = 16 << 20
MAX_MEDIA_BYTES = 512 << 20
BATCH_BYTES = 2 << 20
FIELD = "field."
"""Leads the name of each of the input's other fields, so that none collides with a column of ours."""

COLUMNS_ARE = " Its columns are: "
_ZEROS = bytes(128)
_TEXT_NAMES = ("text", "contents", "content", "raw_content", "body", "document")
_CHAT_NAMES = ("messages", "conversations", "conversation")
_ID_NAMES = ("id", "doc_id", "document_id", "_id", "uuid")

Form = Literal["lines", "cr", "array", "objects"]
"""How a JSON file sets its records apart: by LF, by CR alone, as the items of an array, or as indented objects."""


@dataclass(frozen=True)
class Layout:
    text: str
    id: str | None
    form: Form = "lines"
    extractor: str = "corpusmill"
    markdown: bool = False
    """These two are the recipe's, and are set only for the files that can hold web pages."""
    chat: bool = False
    """Whether `text` names a field that holds a chat, or Alpaca's instruction."""
    tree_path: str = ""
    programming_language: str = ""
    """These two are set for a code file."""
    image_field: str = ""
    video_field: str = ""
    """These two are the recipe's. A record that has something in either needs no caption."""

    @property
    def media_columns(self) -> list[str]:
        """The columns that may hold them, since a field may lie inside an object."""
        fields = filter(None, [self.image_field, self.video_field])
        return list(dict.fromkeys(name for field in fields for name in (field, field.partition(".")[0])))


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


@dataclass(frozen=True)
class NoDocument:
    """A sound record that holds no text, such as a crawl's image."""

    id: str | None
    reason: str


@dataclass
class Records:
    read: int
    """Documents and errors."""
    table: pa.Table | None = None
    """`id` (null if the record has none), `text`, `position`, and the other fields."""
    errors: list[tuple[int, str]] = field(default_factory=list)
    """A position and a reason."""
    dropped: list[tuple[int, NoDocument]] = field(default_factory=list)
    size: int = 0
    """About how many bytes the records took, unpacked."""
    lost_bytes: int = 0
    """Those of `size` that are in error rows."""


@dataclass(frozen=True)
class Reader:
    survey: Callable[[BinaryIO, str, int, str | None, str | None], Survey]
    """Takes the file, its name and size, and the text and id columns that the recipe names."""
    divide: Callable[[BinaryIO, str, int, Layout, int], list[Extent]]
    """Takes the file, its name, size and layout, and the number of parts wanted."""
    parse: Callable[[BinaryIO, str, Layout, Extent], Iterator[Records]]
    may_end_in_zeros: bool = False
    """For a reader that tells by itself whether its one document is whole."""

    def read(self, file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Records]:
        """A download that stopped can leave a full-size file that ends in zeros, which gzip takes for padding."""
        last, is_corrupt = extent.first_position - 1, False
        for records in self.parse(file, name, layout, extent):
            yield records
            of_documents = records.table["position"][-1:].to_pylist() if records.table else []
            last = max([last, *of_documents, *(at for at, _ in (*records.errors[-1:], *records.dropped[-1:]))])
            is_corrupt = any(reason == "corrupt_file" for _, reason in records.errors[-1:])
        if self.may_end_in_zeros or is_corrupt:
            return
        if extent.stop in (None, file.seek(0, io.SEEK_END)) and ends_in_zeros(file):
            yield Records(1, errors=[(last + 1, "corrupt_file")])


def ends_in_zeros(file: BinaryIO) -> bool:
    file.seek(max(file.seek(0, io.SEEK_END) - len(_ZEROS), 0))
    return file.read(len(_ZEROS)) == _ZEROS


def extents_at(marks: Iterable[tuple[float, int, int]], parts: int) -> list[Extent]:
    """A mark is where a reader can start: the share of the file before it, its place, and the position there."""
    starts, part = [(0, 1)], 0
    for share, place, position in marks:
        if int(share * parts) > part and position > starts[-1][1]:
            starts.append((place, position))
            part = int(share * parts)
    extents = [Extent(start, stop, first) for (start, first), (stop, _) in pairwise(starts)]
    return [*extents, Extent(starts[-1][0], None, starts[-1][1])]


class NoSuchColumnError(UserError):
    def __init__(self, message: str, columns: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.columns = columns


def _column(present: list[str], named: str | None, usual: tuple[str, ...]) -> str | None:
    if named:
        return named if named in present else None
    by_lower_case = {column.lower(): column for column in reversed(present)}
    return next((name if name in present else by_lower_case[name] for name in usual if name in by_lower_case), None)


class ChatField(str):
    """In place of a text column's name: the field that holds the chats, or if it is empty, any of the usual ones."""


def chat_column(columns: Collection[str]) -> str | None:
    present = list(columns)
    is_alpaca = _column(present, None, ("output", "response"))
    return _column(present, None, (*_CHAT_NAMES, "instruction") if is_alpaca else _CHAT_NAMES)


def text_column(columns: list[str], named: str | None) -> str | None:
    """Chats come first if they are asked for, and otherwise count only where there is no text."""
    text = _column(columns, named, _TEXT_NAMES)
    if named:
        return text
    return (chat_column(columns) or text) if isinstance(named, ChatField) else (text or chat_column(columns))


def holds_chats(column: str | None, columns: Collection[str], named: str | None) -> bool:
    return isinstance(named, ChatField) if named else column is not None and column == chat_column(columns)


def id_column(columns: list[str]) -> str | None:
    return _column(columns, None, _ID_NAMES)


def find_layout(name: str, columns: Iterable[str], text: str | None, id: str | None) -> Layout:
    present = list(columns)

    def check(role: str, named: str | None, found: str | None) -> str | None:
        if found is None and (named or role == "text"):
            listed = ", ".join(column[:40] for column in present[:40])
            raise NoSuchColumnError(
                f"{name} has no {role} column{f' {named!r}' if named else ''}.{COLUMNS_ARE}{listed}. "
                f"Name the right one in the recipe, as columns: {{{role}: NAME}}.",
                present,
            )
        return found

    column = str(check("text", text, text_column(present, text)))
    return Layout(column, check("id", id, _column(present, id, _ID_NAMES)), chat=holds_chats(column, present, text))


class Source(io.RawIOBase):
    """An input file whose I/O faults are no OSErrors, which decoders also raise for corrupt data."""

    def __init__(self, file: pa.NativeFile, name: str, size: int = 0) -> None:
        self._file = file
        self._name = name
        self._size = size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._file.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        try:
            count = int(self._file.readinto(buffer))
        except OSError as error:
            raise StorageError(f"Cannot read {self._name}: {error}") from None
        # A network mount that fails can report an early end, and a reader would take it for the file's own.
        if not count and len(buffer) and self._file.tell() < self._size:
            raise StorageError(f"Cannot read {self._name}: it ends before its {self._size:,} bytes")
        return count
