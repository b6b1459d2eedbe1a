"""Each value of an Arrow array as JSON, whatever its type, with every digit."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_json

from corpusmill.formats.leaves import as_list, is_list_like, items_of
from corpusmill.formats.time_text import time_texts

NULL = b"null"


@dataclass(frozen=True)
class Style:
    is_line: bool
    """A line of JSON Lines is compact and strict, and its readers expect one type for each key, and no decimals."""

    @property
    def comma(self) -> bytes:
        return b"," if self.is_line else b", "

    @property
    def colon(self) -> bytes:
        return b":" if self.is_line else b": "


LINE, CELL = Style(is_line=True), Style(is_line=False)


def _text_or_hex(raw: bytes | None) -> str | None:
    try:
        return None if raw is None else raw.decode()
    except UnicodeDecodeError as error:
        return error.object.hex()


def _scalars(array: pa.Array, style: Style) -> list[bytes]:
    kind = array.type
    if pa.types.is_primitive(kind) and not pa.types.is_temporal(kind):
        numbers = array.cast(pa.float64()) if pa.types.is_floating(kind) else array
        return to_json(numbers.to_pylist(), inf_nan_mode="null" if style.is_line else "constants")[1:-1].split(b",")
    if pa.types.is_decimal(kind) and not style.is_line:
        return [NULL if value is None else str(value).encode() for value in array.to_pylist()]
    try:
        values = (
            time_texts(array) if pa.types.is_temporal(kind) and not pa.types.is_interval(kind) else array.to_pylist()
        )
    except UnicodeDecodeError:
        # Nothing checks the strings of a Parquet file.
        values = [_text_or_hex(raw) for raw in array.cast(pa.large_binary()).to_pylist()]
    return [to_json(value, bytes_mode="hex") for value in values]


def _lists(array: pa.Array, style: Style) -> list[bytes]:
    flat = items_of(array)
    if pa.types.is_map(array.type):
        keys, values = (json_values(part, style) for part in flat.flatten())
        pair = b'{"key":%s,"value":%s}' if style.is_line else b"[%s, %s]"
        items = map(pair.__mod__, zip(keys, values, strict=True))
    else:
        items = map(bytes, json_values(flat, style))
    lengths = pc.list_value_length(as_list(array)).to_pylist()
    return [NULL if length is None else b"[%s]" % style.comma.join(islice(items, length)) for length in lengths]


def _objects(array: pa.StructArray, style: Style) -> list[bytes]:
    template = b"{%s}" % style.comma.join(
        to_json(field.name).replace(b"%", b"%%") + style.colon + b"%s" for field in array.type
    )
    rows = zip(array.is_valid().to_pylist(), *(json_values(part, style) for part in array.flatten()), strict=True)
    return [template % row[1:] if row[0] else NULL for row in rows]


def _alternatives(array: pa.UnionArray, style: Style) -> list[bytes]:
    # A copy, since a slice's codes and offsets are those of the whole array.
    array = array.take(np.arange(len(array)))
    parts = {code: json_values(array.field(index), style) for index, code in enumerate(array.type.type_codes)}
    rows = array.offsets.to_pylist() if array.type.mode == "dense" else range(len(array))
    return [parts[code][row] for code, row in zip(array.type_codes.to_pylist(), rows, strict=True)]


def json_values(array: pa.Array, style: Style) -> list[bytes]:
    kind = array.type
    if not len(array):
        return []
    if kind == pa.bool8():
        return json_values(pc.not_equal(array.storage, 0), style)
    if isinstance(array, pa.ExtensionArray) and kind != pa.uuid():
        return json_values(array.storage, style)
    if isinstance(array, pa.DictionaryArray):
        entries = json_values(array.dictionary, style)
        return [NULL if index is None else entries[index] for index in array.indices.to_pylist()]
    if isinstance(array, pa.RunEndEncodedArray):
        runs = json_values(array.values, style)
        return [runs[run] for run in np.searchsorted(array.run_ends, array.offset + np.arange(len(array)), "right")]
    if isinstance(array, pa.UnionArray):
        return _alternatives(array, style)
    if isinstance(array, pa.StructArray):
        return _objects(array, style)
    return _lists(array, style) if is_list_like(kind) else _scalars(array, style)
