"""Megatron-LM's indexed data set: a `.bin` of bare token ids, and an `.idx` with one sequence for each document."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

_HEADER = struct.Struct("<9sQBQQ")
HEADER_BYTES = _HEADER.size
HeaderError = struct.error
_TYPE_CODES = {"<u2": 8, "<i4": 4}


def token_type(highest_id: int) -> str:
    """The format has no unsigned 32-bit type."""
    return "<u2" if highest_id <= 0xFFFF else "<i4"


def index(lengths: NDArray[Any], dtype: str) -> bytes:
    count = len(lengths)
    offsets = (np.cumsum(lengths) - lengths) * np.dtype(dtype).itemsize
    return b"".join(
        [
            _HEADER.pack(b"MMIDIDX\0\0", 1, _TYPE_CODES[dtype], count, count + 1),
            lengths.astype("<i4").tobytes(),
            offsets.astype("<i8").tobytes(),
            np.arange(count + 1, dtype="<i8").tobytes(),
        ]
    )


def count_documents(header: bytes) -> int:
    return int(_HEADER.unpack(header)[3])


def lengths(index: bytes) -> NDArray[Any]:
    return np.frombuffer(index, "<i4", count_documents(index[:HEADER_BYTES]), HEADER_BYTES)
