"""Values of the input's own fields, such as a document's URL. A name such as `meta.url` reaches into an object."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.formats.mixed import is_mixed
from corpusmill.formats.records import FIELD

URL_FIELDS = ("url", "URL", "uri", "metadata.url", "meta.url")


def _parsed(value: Any) -> Any:
    """A field whose records disagree is kept as JSON."""
    with suppress(ValueError, TypeError):
        return json.loads(value)
    return value


def _inside(value: Any, steps: Sequence[str]) -> Any:
    for name in steps:
        value = _parsed(value)
        value = dict(value) if isinstance(value, list) and value and isinstance(value[0], tuple) else value
        value = value.get(name) if isinstance(value, dict) else None
    return value


def values_of(table: pa.Table, name: str, with_objects: bool = False) -> list[Any]:
    """None where a document lacks the field, and text for a time. An object counts only `with_objects`."""
    first, *steps = [name] if FIELD + name in table.column_names else name.split(".")
    if FIELD + first not in table.column_names:
        return [None] * len(table)
    column = table[FIELD + first]
    # Only this value is taken out of an object, since Python cannot hold every time that may lie beside it.
    while steps and pa.types.is_struct(column.type) and column.type.get_field_index(steps[0]) >= 0:
        column = pc.struct_field(column, [steps.pop(0)])
    if pa.types.is_struct(column.type) and (steps or not with_objects):
        return [None] * len(table)
    values = (column.cast(pa.string()) if pa.types.is_temporal(column.type) else column).to_pylist()
    if steps:
        return [_inside(value, steps) for value in values]
    return list(map(_parsed, values)) if is_mixed(column.type) else list(values)


def urls_of(table: pa.Table, field: str | None) -> list[str | None]:
    """A text's id may be its URL, and is then no field."""
    urls: list[str | None] = [None] * len(table)
    for name in [field] if field else URL_FIELDS:
        if None in urls:
            found = (value if isinstance(value, str) and value else None for value in values_of(table, name))
            urls = [url or value for url, value in zip(urls, found, strict=True)]
    ids = pc.if_else(pc.match_substring_regex(table["id"], "^https?://"), table["id"], None).to_pylist()
    return [url or id for url, id in zip(urls, ids, strict=True)]
