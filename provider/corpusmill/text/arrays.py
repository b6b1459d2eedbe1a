"""Arrow text as NumPy arrays. It is apart from the kernels because importing numba costs a worker a second."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Array = NDArray[Any]


def buffers(texts: pa.Array) -> tuple[Array, Array]:
    """The UTF-8 bytes of `texts`, without a copy, and the offsets that divide them."""
    texts = texts.cast(pa.large_string())
    _, offsets, data = texts.buffers()
    arrays = (
        np.frombuffer(data or b"", np.uint8),
        np.frombuffer(offsets or bytes(8), np.int64)[texts.offset : texts.offset + len(texts) + 1],
    )
    for array in arrays:
        # numba compiles writable and read-only arguments separately, and Arrow hands out both.
        array.flags.writeable = False
    return arrays


def as_texts(data: Array, offsets: Array) -> pa.Array:
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def is_blank(texts: pa.Array | pa.ChunkedArray) -> NDArray[np.bool_]:
    return np.asarray(pc.or_(pc.utf8_is_space(texts), pc.equal(pc.binary_length(texts), 0)))


def batches(texts: pa.Array, size: int = 1 << 22) -> Iterator[pa.Array]:
    """Consecutive slices of about `size` bytes, so that scratch memory does not follow a shard's size."""
    _, offsets = buffers(texts)
    start = 0
    while start < len(texts):
        stop = min(int(np.searchsorted(offsets, offsets[start] + size)), len(texts))
        yield texts[start:stop]
        start = stop
