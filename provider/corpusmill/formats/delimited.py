"""CSV and TSV. A position is a row number, from 1, without the header and blank rows."""

import codecs
import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from corpusmill.errors import UserError
from corpusmill.formats.csv_rows import Dialect, Lines, split_rows
from corpusmill.formats.records import (
    Extent,
    Layout,
    NoSuchColumnError,
    Reader,
    Records,
    Survey,
    extents_at,
    find_layout,
    text_column,
)
from corpusmill.formats.rows import Record, Row, batched
from corpusmill.formats.streams import DAMAGE, damage_reason, is_packed, refuse_utf16, unpacked, unpacked_size

_DELIMITERS = ",;\t|"
_MAX_HEADER_BYTES = 1 << 20
_BOM = codecs.BOM_UTF8.decode("latin-1")


@dataclass(frozen=True)
class _Header:
    names: list[str]
    dialect: Dialect


def _utf8(cell: str) -> str:
    return cell if cell.isascii() else cell.encode("latin-1").decode()


def _distinct(cells: list[str]) -> list[str]:
    names: dict[str, None] = {}
    written = set(cells)
    for number, cell in enumerate(cells, 1):
        name = cell or f"column_{number}"
        while name in names or (name != cell and name in written):
            name += f"_{number}"
        names[name] = None
    return list(names)


def _header(lines: Lines, name: str, text: str | None) -> _Header:
    """The delimiter is the one that sets the text column apart, or else the one that gives the most columns."""
    delimiters, line = _DELIMITERS, ""
    while not line.strip(f"{_DELIMITERS} \n") and lines.offset < _MAX_HEADER_BYTES:
        if not (line := lines.next(_MAX_HEADER_BYTES)):
            raise UserError(f"{name} is empty")
        refuse_utf16(name, line.encode("latin-1"))
        line = line.removeprefix(_BOM)
        if stated := re.fullmatch(r'"?sep=([\t!#-~])"?[,;\t]*\s*', line, re.IGNORECASE):
            delimiters, line = stated[1], ""
    # A spreadsheet's heading may hold a line break.
    while line.count('"') % 2 and re.search(r'(^|[,;\t|])"', line) and lines.offset < _MAX_HEADER_BYTES:
        if not (more := lines.next(_MAX_HEADER_BYTES)):
            raise UserError(f"The header row of {name} opens a quote that is never closed")
        line += more
    headers = []
    for delimiter in delimiters:
        dialect = Dialect(delimiter, line.count(delimiter) == line.count(f"{delimiter} ") > 0, delimiter == "\t")
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            headers.append(_Header(_distinct([_utf8(cell).strip() for cell in cells]), dialect))
        except csv.Error:
            headers.append(_Header([], dialect))
        except UnicodeDecodeError:
            raise UserError(f"The header row of {name} is not in UTF-8. Save the file as UTF-8.") from None
    header = max(headers, key=lambda header: (text_column(header.names, text) is not None, len(header.names)))
    if len(header.names) == 1:
        return _Header(header.names, Dialect(None, quotes_may_be_text=".tsv" in Path(name.lower()).suffixes))
    return header


def _survey(file: BinaryIO, name: str, size: int, text: str | None, id: str | None) -> Survey:
    try:
        with Lines(unpacked(file, name)) as lines:
            names = _header(lines, name, text).names
    except DAMAGE:
        return Survey(Layout(text or "text", id), size)
    # In a file without a header these are a document's words, which no message may hold.
    are_names = text_column(names, text) or all(re.fullmatch(r"[^\W\d]\w{,31}( [a-z]+)?", cell) for cell in names)
    shown = names if are_names else ["…"] * len(names)
    try:
        return Survey(find_layout(name, shown, text, id), unpacked_size(name, size))
    except NoSuchColumnError as error:
        raise NoSuchColumnError(f"{error} The first row has to hold the columns' names.", names) from None


def _record(cells: list[str] | str, names: list[str], layout: Layout) -> Record | str:
    if isinstance(cells, str):
        return cells
    if len(cells) != len(names):
        return "ragged_row"
    try:
        record: Record = dict(zip(names, map(_utf8, cells), strict=True))
    except UnicodeDecodeError:
        return "invalid_utf8"
    if layout.id and layout.id != layout.text:
        record[layout.id] = record[layout.id] or None
    return record


def _rows(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Row]:
    position = extent.first_position
    try:
        with Lines(unpacked(file, name)) as lines:
            header = _header(lines, name, layout.text)
            if extent.start:
                lines.seek(extent.start)
            for cells, end in split_rows(lines, header.dialect, len(header.names)):
                yield position, _record(cells, header.names, layout), sum(map(len, cells)) + 8 * len(cells)
                position += 1
                if end is not None and end == extent.stop:
                    return
    except DAMAGE as error:
        yield position, damage_reason(error), 0


def _read(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Records]:
    return batched(name, _rows(file, name, layout, extent), layout)


def _divide(file: BinaryIO, name: str, size: int, layout: Layout, parts: int) -> list[Extent]:
    """Byte ranges of whole rows. Only a read from the start tells which line breaks are inside quotes."""
    if is_packed(name):
        return [Extent()]
    with Lines(file) as lines:
        header = _header(lines, name, layout.text)
        ends = enumerate((end for _, end in split_rows(lines, header.dialect, len(header.names))), 2)
        return extents_at(((end / size, end, position) for position, end in ends if end and end < size), parts)


READER = Reader(_survey, _divide, _read)
