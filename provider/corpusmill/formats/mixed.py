"""Columns whose values have no type in common, and so are JSON text.

A string is left without quotes unless it could be taken for JSON. One stray number then changes none of a column's
words, and `2` is still told from `"2"`.
"""

import json
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from corpusmill.formats.json_text import CELL, json_values
from corpusmill.formats.leaves import chunks

MIXED = pa.opaque(pa.string(), "mixed", "corpusmill")
"""A type of its own until it is published, so that a later conversion knows that its text is JSON already."""
EMPTY_OBJECTS = pa.opaque(pa.string(), "empty_objects", "corpusmill")
"""Parquet has no struct without fields. These are text too, unless other records' objects give them a type."""
MARK = {b"corpusmill.encoding": b"json"}
"""The metadata of such a column in a published Parquet file."""

_JSON_STARTS = frozenset('"[{-0123456789tfnNI')
_VALUES_AT_ONCE = 1 << 16


def _looks_like_json(text: str) -> bool:
    if text.lstrip()[:1] not in _JSON_STARTS:
        return False
    try:
        json.loads(text, strict=False)
    except json.JSONDecodeError:
        return False
    except (ValueError, RecursionError):  # Too long or too deep for Python, though not for every reader.
        pass
    return True


def _cell(value: str) -> str | None:
    if value.startswith('"'):
        text: str = json.loads(value)
        return value if _looks_like_json(text) else text
    # A whole number may have become a double on its way here.
    return None if value == "null" else value if value == "-0.0" else value.removesuffix(".0")


def _column(values: Iterable[str]) -> pa.Array:
    return pa.ExtensionArray.from_storage(MIXED, pa.array(map(_cell, values), pa.string()))


def is_mixed(kind: pa.DataType) -> bool:
    return kind in (MIXED, EMPTY_OBJECTS)


def mixed_from_json(values: Iterable[Any]) -> pa.Array:
    return _column(json.dumps(value, ensure_ascii=False) for value in values)


def mixed_from_arrow(column: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray:
    if is_mixed(column.type):
        return pa.chunked_array([MIXED.wrap_array(chunk.storage) for chunk in chunks(column)], MIXED)
    parts = []
    for chunk in chunks(column):
        rows = max(len(chunk) * _VALUES_AT_ONCE // max(chunk.get_total_buffer_size() // 8, 1), 1)
        slices = (chunk.slice(start, rows) for start in range(0, len(chunk), rows))
        parts += [_column(value.decode() for value in json_values(part, CELL)) for part in slices]
    return pa.chunked_array(parts, MIXED)


def as_published(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return (
        pa.chunked_array([chunk.storage for chunk in column.chunks], pa.string()) if is_mixed(column.type) else column
    )
