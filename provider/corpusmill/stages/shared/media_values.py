"""The pictures and clips that a record holds or names, in all the ways in which data sets spell them."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from corpusmill.formats.records import FIELD
from corpusmill.formats.webdataset import CLIP, PICTURE
from corpusmill.stages.shared.field_values import values_of

# Longer than any checksum that a file may be named by.
_HEXADECIMAL = re.compile(r"[0-9a-f]{130,}")
_DATA_URL = re.compile(r"data:[\w/.+-]*;base64,")


@dataclass(frozen=True)
class Item:
    is_clip: bool
    value: bytes | str | None
    """Its bytes, its path, or None if it is neither."""


def _spelt_bytes(text: str) -> bytes | None:
    """JSON has no bytes. corpusmill writes them in hexadecimal, and most others in base64."""
    with suppress(ValueError):
        return bytes.fromhex(text)
    with suppress(ValueError):
        return base64.b64decode(text, validate=True)
    return None


def _values(value: Any) -> Iterator[bytes | str | None]:
    if isinstance(value, list):
        yield from (one for inner in value for one in _values(inner))
    elif isinstance(value, dict) and not {"bytes", "path"}.isdisjoint(value):
        content = value.get("bytes")
        yield from (
            [_spelt_bytes(content)] if content and isinstance(content, str) else _values(content or value.get("path"))
        )
    elif isinstance(value, str):
        if (url := _DATA_URL.match(value)) or _HEXADECIMAL.fullmatch(value):
            yield _spelt_bytes(value[url.end() if url else 0 :])
        elif value:
            yield value
    elif value is not None:
        yield value if isinstance(value, bytes) else None


def items_of(table: pa.Table, image_field: str, video_field: str, is_webdataset: bool = False) -> list[list[Item]]:
    """Each record's pictures, and then its clips. Where a WebDataset's record has several, each is a field."""
    items: list[list[Item]] = [[] for _ in range(len(table))]
    names = sorted(name.removeprefix(FIELD) for name in table.column_names if name.startswith(FIELD))
    for field, kind in ((image_field, PICTURE), (video_field, CLIP)):
        if not field:
            continue
        others = [values_of(table, name) for name in names if is_webdataset and kind.search(name) and name != field]
        for own, value, *members in zip(items, values_of(table, field, with_objects=True), *others, strict=True):
            own += (Item(kind is CLIP, one) for one in _values(members if value is None else value))
    return items
