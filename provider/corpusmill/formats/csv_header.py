"""A table's header row, and the delimiter that it shows.

The libraries' sniffers go by the data, and in prose they take a comma for the delimiter or an apostrophe for a quote.
"""

import codecs
import csv
import re
from dataclasses import dataclass
from pathlib import Path

from corpusmill.errors import UserError
from corpusmill.formats.csv_rows import Dialect, Lines
from corpusmill.formats.records import text_column
from corpusmill.formats.streams import refuse_utf16

_DELIMITERS = ",;\t|"
_MAX_HEADER_BYTES = 1 << 20
_MOST_TITLE_ROWS = 10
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

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def are_names(self) -> bool:
        """As opposed to numbers and sentences."""
        return all(re.fullmatch(r"(?![\d\s.,:/+-]+$)\S{1,64}(\s\S{1,32}){0,4}(?<![.!?])", cell) for cell in self.filled)


def _distinct(cells: list[str]) -> list[str]:
    names: dict[str, None] = {}
    written = set(cells)
    for number, cell in enumerate(cells, 1):
        name = cell or f"column_{number}"
        while name in names or (name != cell and name in written):
            name += f"_{number}"
        names[name] = None
    return list(names)


def _split(line: str, delimiters: str, text: str | None, end: int) -> _Row:
    """The delimiter is the one that sets the text column apart, or else the one that gives the most columns."""
    rows, decoded = [], line.encode("latin-1").decode(errors="surrogateescape")
    for delimiter in delimiters:
        dialect = Dialect(delimiter, line.count(delimiter) == line.count(f"{delimiter} ") > 0, delimiter == "\t")
        try:
            cells = next(csv.reader([decoded], delimiter=delimiter, skipinitialspace=True), [])
        except csv.Error:
            cells = []
        rows.append(_Row([cell.strip() for cell in cells], dialect, end))
    return max(rows, key=lambda row: (text_column(row.cells, text) is not None, len(row.cells)))


def _first_rows(lines: Lines, name: str, text: str | None) -> list[_Row]:
    """Ends early at a row that can only be the header."""
    delimiters, rows = _DELIMITERS, list[_Row]()
    while len(rows) <= _MOST_TITLE_ROWS + 1 and lines.offset < _MAX_HEADER_BYTES:
        if not (line := lines.next(_MAX_HEADER_BYTES)):
            break
        if not rows:
            refuse_utf16(name, line.encode("latin-1"))
        line = line.removeprefix(_BOM)
        if not rows and (stated := re.fullmatch(r'"?sep=([\t!#-~])"?[,;\t]*\s*', line, re.IGNORECASE)):
            delimiters, line = stated[1], ""
        # A spreadsheet's heading may hold a line break.
        while line.count('"') % 2 and re.search(r'(^|[,;\t|])"', line) and lines.offset < _MAX_HEADER_BYTES:
            if not (more := lines.next(_MAX_HEADER_BYTES)):
                if rows:
                    return rows
                raise UserError(f"The header row of {name} opens a quote that is never closed")
            line += more
        if line.strip(f"{_DELIMITERS} \n"):
            rows.append(row := _split(line, delimiters, text, lines.offset))
            if len(rows) == 1 and len(row.filled) > 1 and text_column(row.cells, text):
                break
    return rows


def _header_row(rows: list[_Row], text: str | None) -> _Row:
    """The first row, unless a later one names the text column and those above it can only be titles."""
    found = []
    for index, row in enumerate(rows):
        above, width = rows[:index], len(row.filled)
        if not (text_column(row.cells, text) and row.are_names):
            continue
        if width > 1:
            is_under_titles = not any(len(one.filled) >= width and one.are_names for one in above)
            fits = all(len(one.cells) == len(row.cells) for one in rows[index + 1 : index + 2])
            # Under a first row that may itself be the header, a text such as "news, content" must stay a text.
            if is_under_titles and (fits or not text_column(rows[0].cells, text)):
                return row
        elif not any(len(one.filled) > 1 and one.are_names and " " not in "".join(one.filled) for one in above):
            found.append(row)
    return found[0] if found else rows[0]


def read_header(lines: Lines, name: str, text: str | None) -> Header:
    """Leaves `lines` at the first row of data."""
    if not (rows := _first_rows(lines, name, text)):
        raise UserError(f"{name} is empty")
    row = _header_row(rows, text)
    if row.end != lines.offset:
        lines.seek(row.end)
    if re.search("[\udc80-\udcff]", "".join(row.cells)):
        raise UserError(f"The header row of {name} is not in UTF-8. Save the file as UTF-8.")
    if len(row.cells) == 1:
        return Header(_distinct(row.cells), Dialect(None, quotes_may_be_text=".tsv" in Path(name.lower()).suffixes))
    return Header(_distinct(row.cells), row.dialect)
