"""Splits delimited text into rows of cells, so that a wrong quote costs its own row and no other."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO, Self

from corpusmill.formats.records import BATCH_BYTES, MAX_TEXT_BYTES

# Room for the largest text with every character a doubled quote, and for other fields.
MAX_ROW_BYTES = 2 * MAX_TEXT_BYTES + (4 << 20)
# No Latin-1 text holds it.
_NO_DELIMITER = "\uffff"


@dataclass(frozen=True)
class Dialect:
    delimiter: str | None
    """None for a single column, where a comma is text."""
    spaced: bool = False
    """Whether a space follows each delimiter, as people type it."""
    quotes_may_be_text: bool = False
    """Many writers of TSV quote nothing."""

    def reader(self, lines: Iterable[str], quoted: bool = True, escape: str | None = None) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.delimiter or _NO_DELIMITER,
            skipinitialspace=self.spaced,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            escapechar=escape,
            strict=True,
        )


class Lines:
    """Lines that end in LF, however they were saved. They are Latin-1, so that a character is a byte."""

    def __init__(self, stream: BinaryIO) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
        self._text = io.TextIOWrapper(stream, "latin-1", newline="")
        self._last, self._again = "", False
        self.offset = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # The stream is the caller's to close.
        if not self._text.closed:
            self._text.detach()

    def seek(self, offset: int) -> None:
        self.offset, self._again = self._text.seek(offset), False

    def next(self, limit: int) -> str:
        line = self._last if self._again else self._text.readline(limit)
        self._last, self._again = line or self._last, False
        self.offset += len(line)
        return line.rstrip("\r\n") + "\n" if line.endswith(("\r\n", "\r")) else line

    def put_back(self) -> None:
        self._again = True
        self.offset -= len(self._last)


class _TooLongError(Exception):
    pass


def _is_blank(cells: list[str] | str, line: str) -> bool:
    """Spreadsheets save an empty row as its delimiters. An empty text in quotes is a record."""
    return isinstance(cells, list) and not any(cell.strip(" \t") for cell in cells) and '"' not in line


def _lines_of_sparks_row(held: list[str], more: Iterator[str], dialect: Dialect, width: int) -> int:
    """How many lines an unreadable row has, if it would be sound with a backslash to escape a quote. Otherwise 0."""
    if '\\"' not in "".join(held):
        return 0
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in chain(list(held), more):
            taken.append(line)
            yield line

    try:
        is_sound = len(next(dialect.reader(lines(), escape="\\"))) == width
    except (csv.Error, _TooLongError):
        return 0
    return len(taken) if is_sound else 0


def _alone(line: str, dialect: Dialect) -> list[str] | str:
    try:
        return next(dialect.reader([line]))
    except csv.Error:
        return next(dialect.reader([line], quoted=False)) if dialect.quotes_may_be_text else "invalid_quoting"


def _are_rows(held: list[str], dialect: Dialect, width: int) -> bool:
    """Whether a quote that is still open at the size limit has taken in rows, or one long text."""
    sample = held[1:101]
    fitting = sum(line.count(dialect.delimiter or _NO_DELIMITER) == width - 1 for line in sample)
    return (width > 1 or dialect.quotes_may_be_text) and 2 * fitting > len(sample)


def _all_fit(held: list[str], dialect: Dialect, width: int) -> bool:
    """Two stray quotes make one cell of all the rows between them."""
    return width > 1 and all(line.count(str(dialect.delimiter)) == width - 1 for line in held if line != "\n")


def _skip_row(lines: Lines, held: list[str], dialect: Dialect) -> str:
    is_quoted = len(held) > 1 or held[0].startswith('"') or f'{dialect.delimiter}"' in held[0]
    quotes, line = sum(line.count('"') for line in held), held[-1]
    while (is_quoted and quotes % 2) or not line.endswith("\n"):
        if not (line := lines.next(BATCH_BYTES)):
            return "corrupt_file" if is_quoted and quotes % 2 else "too_large"
        quotes += line.count('"')
    return "too_large"


def split_rows(lines: Lines, dialect: Dialect, width: int) -> Iterator[tuple[list[str] | str, int, int | None]]:
    """Each row's cells or the reason why it has none, its size, and the offset after it if a reader can start there."""
    held: list[str] = []

    def feed() -> Iterator[str]:
        size = 0
        while line := lines.next(MAX_ROW_BYTES):
            size = len(line) + (size if held else 0)
            held.append(line)
            if size >= MAX_ROW_BYTES:
                raise _TooLongError
            yield line

    while True:
        try:
            for cells in dialect.reader(feed()):
                if len(held) > 1 and dialect.quotes_may_be_text and _all_fit(held, dialect, width):
                    yield from ((_alone(line, dialect), len(line), None) for line in held if line != "\n")
                elif not _is_blank(cells, held[0]):
                    yield cells, sum(map(len, held)), lines.offset
                held.clear()
            return
        except (csv.Error, _TooLongError) as error:
            if isinstance(error, _TooLongError) and not _are_rows(held, dialect, width):
                start = lines.offset - sum(map(len, held))
                yield _skip_row(lines, held, dialect), lines.offset - start, lines.offset
                held.clear()
                continue
        if count := _lines_of_sparks_row(held, feed(), dialect, width):
            yield "backslash_escape", sum(map(len, held[:count])), None
            del held[:count]
        # The lines that the quote took in are rows of their own. The last may open a quote in earnest.
        if len(held) > (0 if count else 1):
            held.pop()
            lines.put_back()
        for line in held:
            if not _is_blank(row := _alone(line, dialect), line):
                yield row, len(line), None
        held.clear()
