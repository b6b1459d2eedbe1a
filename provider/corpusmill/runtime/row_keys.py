"""A 128-bit hash of each row of a table, which depends on the row's values and the schema alone."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

ROW_KEY = "row key"
"""The name of a column of them. It has a space, so that no signal can have the same."""
_KEY = pa.binary(16)
_NOTHING = pa.scalar(b"", pa.large_binary())


def _hashes(values: pa.Array) -> pa.Array:
    """Of a large binary array, without copying its values."""
    offsets = np.frombuffer(values.buffers()[1] or bytes(8), np.int64)[values.offset :][: len(values) + 1].tolist()
    data = memoryview(values.buffers()[2] or b"")
    digests = b"".join(map(xxhash.xxh3_128_digest, map(data.__getitem__, map(slice, offsets, offsets[1:]))))
    return pa.FixedSizeBinaryArray.from_buffers(_KEY, len(values), [None, pa.py_buffer(digests)])


def _joined(parts: list[pa.Array], count: int) -> pa.Array:
    return pc.binary_join_element_wise(pa.repeat(_NOTHING, count), *parts, _NOTHING)


def _encoded(array: pa.Array) -> pa.Array:
    """Bytes that are equal only for equal values. Those of one type are equally long, or are a null's single byte."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return _encoded(array.storage)
    if pa.types.is_dictionary(kind):
        return _encoded(array.dictionary_decode())
    if pa.types.is_struct(kind) or pa.types.is_null(kind):
        fields = array.flatten() if pa.types.is_struct(kind) else []
        plain = _joined(list(map(_encoded, fields)), len(array))
    elif pa.types.is_nested(kind):
        if pa.types.is_map(kind):
            array = array.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        offsets = np.append(0, np.cumsum(pc.list_value_length(array).fill_null(0).to_numpy(), dtype=np.int64))
        plain = _hashes(pc.binary_join(pa.LargeListArray.from_arrays(offsets, _encoded(array.flatten())), _NOTHING))
    elif pa.types.is_boolean(kind):
        plain = array.cast(pa.uint8()).view(pa.binary(1))
    elif pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        plain = array.view(pa.binary(kind.byte_width))
    else:
        plain = _hashes(array.cast(pa.large_binary()))
    present = _joined(
        [pa.repeat(pa.scalar(b"1", pa.large_binary()), len(array)), plain.cast(pa.large_binary())], len(array)
    )
    return pc.if_else(array.is_valid(), present, pa.scalar(b"0", pa.large_binary()))


def row_keys(table: pa.Table) -> pa.Array:
    described = xxhash.xxh3_128_digest(repr([(field.name, str(field.type)) for field in table.schema]).encode())
    keys = [pa.array([], _KEY)]
    for batch in table.to_batches(max_chunksize=4096):
        schema = pa.repeat(pa.scalar(described, pa.large_binary()), len(batch))
        keys.append(_hashes(_joined([schema, *map(_encoded, batch.columns)], len(batch))))
    return pa.concat_arrays(keys)
