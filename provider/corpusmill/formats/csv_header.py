"""A table's header row, and the delimiter that it shows.

The libraries' sniffers go by the data, and in prose they take a comma for the delimiter or an apostrophe for a quote.
"""

import codecs
import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from corpusmill.errors import UserError
from corpusmill.formats.csv_rows import Dialect, Lines
from corpusmill.formats.records import text_column
from corpusmill.formats.streams import DAMAGE, refuse_utf16

_DELIMITERS = ",;\t|"
_MAX_HEADER_BYTES = 1 << 20
_MOST_TITLE_ROWS = 10
_MOST_TITLES_OF_ONE_COLUMN = 2
_BOM = codecs.BOM_UTF8.decode("latin-1")


@dataclass(frozen=True)
class Header:
    names: list[str]
    dialect: Dialect


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    dialect: Dialect
    end: int
    follows_a_blank: bool

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def _distinct(cells: list[str]) -> list[str]:
    names: dict[str, None] = {}
    written = set(cells)
    for number, cell in enumerate(cells, 1):
        name = cell or f"column_{number}"
        while name in names or (name != cell and name in written):
            name += f"_{number}"
        names[name] = None
    return list(names)


def _split(line: str, delimiters: str, text: str | None, end: int, follows_a_blank: bool) -> _Row:
    """The delimiter is the one that sets the text column apart, or else the one that gives the most columns."""
    rows, decoded = [], line.encode("latin-1").decode(errors="surrogateescape")
    for delimiter in delimiters:
        dialect = Dialect(delimiter, line.count(delimiter) == line.count(f"{delimiter} ") > 0, delimiter == "\t")
        try:
            cells = next(csv.reader([decoded], delimiter=delimiter, skipinitialspace=True), [])
        except csv.Error:
            cells = []
        rows.append(_Row([cell.strip() for cell in cells], dialect, end, follows_a_blank))
    return max(rows, key=lambda row: (text_column(row.cells, text) is not None, len(row.cells)))


def _rows(lines: Lines, name: str, text: str | None) -> Iterator[_Row]:
    delimiters, is_first, follows_a_blank = _DELIMITERS, True, False
    while lines.offset < _MAX_HEADER_BYTES and (line := lines.next(_MAX_HEADER_BYTES)):
        if is_first:
            refuse_utf16(name, line.encode("latin-1"))
        line = line.removeprefix(_BOM)
        if is_first and (stated := re.fullmatch(r'"?sep=([\t!#-~])"?[,;\t]*\s*', line, re.IGNORECASE)):
            delimiters, line = stated[1], ""
        # A spreadsheet's heading may hold a line break.
        while line.count('"') % 2 and re.search(r'(^|[,;\t|])"', line) and lines.offset < _MAX_HEADER_BYTES:
            if not (more := lines.next(_MAX_HEADER_BYTES)):
                if is_first:
                    raise UserError(f"The header row of {name} opens a quote that is never closed")
                return
            line += more
        if not (is_blank := not line.strip(f"{_DELIMITERS} \n")):
            yield _split(line, delimiters, text, lines.offset, follows_a_blank)
        is_first, follows_a_blank = is_first and is_blank, is_blank


def _is_under_titles(above: list[_Row], row: _Row, below: list[_Row]) -> bool:
    """Whether the row starts a table that those above it are no part of."""
    # In a file with a blank line after every row, one sets nothing apart.
    is_set_apart = row.follows_a_blank and not any(one.follows_a_blank for one in below[:1])
    if len(row.cells) == 1:
        return is_set_apart and len(above) <= _MOST_TITLES_OF_ONE_COLUMN
    if 2 * sum(len(one.cells) == len(row.cells) for one in below) < len(below):
        return False
    # A space after the comma is the mark of a sentence.
    return is_set_apart or (
        not row.dialect.spaced
        and all(one.filled == one.cells[:1] or one.dialect.spaced or len(one.cells) < len(row.cells) for one in above)
    )


def _header_row(rows: list[_Row], text: str | None) -> _Row:
    """The first row, unless one under titles names the text column. A title such as "Content" may name it too."""
    naming = [index for index, row in enumerate(rows) if text_column(row.cells, text)]
    if naming[:1] == [0]:
        wider = (index for index in naming if len(rows[index].filled) > len(rows[0].filled))
        naming = [index for index in wider if index == 1 or (index <= 3 and rows[index].follows_a_blank)]
    return next((rows[at] for at in naming if _is_under_titles(rows[:at], rows[at], rows[at + 1 :])), rows[0])


def read_header(lines: Lines, name: str, text: str | None) -> Header:
    """Leaves `lines` at the first row of data."""
    found = _rows(lines, name, text)
    if not (rows := list(islice(found, 1))):
        raise UserError(f"{name} is empty")
    # The reading of the data meets the damage again, and records it.
    with suppress(*DAMAGE):
        rows.extend(islice(found, _MOST_TITLE_ROWS + 1))
    row = _header_row(rows, text)
    lines.seek(row.end)
    if re.search("[\udc80-\udcff]", "".join(row.cells)):
        raise UserError(f"The header row of {name} is not in UTF-8. Save the file as UTF-8.")
    if len(row.cells) == 1:
        return Header(_distinct(row.cells), Dialect(None, quotes_may_be_text=".tsv" in Path(name.lower()).suffixes))
    return Header(_distinct(row.cells), row.dialect)
