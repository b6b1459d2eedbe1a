"""Cuts a JSON array, or a series of indented objects, into its items without holding more than one.

A streaming parser would end at the first bad item. Here only quotes and brackets count, so the items after
one are read if those are in balance.
"""

from collections.abc import Iterator
from functools import partial
from io import BufferedIOBase
from itertools import chain
from typing import BinaryIO, cast

import numpy as np

from corpusmill.formats.records import BATCH_BYTES

_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1
_IS_MARK = np.isin(np.arange(256), list(b'"[]{},'))
_BLANK = b" \t\r\n"


class _Scanner:
    def __init__(self) -> None:
        self._depth, self._in_string, self._is_escaped = 0, 0, False

    def outer_marks(self, chunk: bytes, deepest: int) -> list[tuple[int, int, int]]:
        """The offset and byte of each comma and bracket outside strings, and the depth after it if that is low."""
        plain = (b"_" + chunk[1:] if self._is_escaped else chunk).replace(b"\\\\", b"__").replace(b'\\"', b"__")
        self._is_escaped = plain.endswith(b"\\")
        codes = np.frombuffer(plain, np.uint8)
        places = np.flatnonzero(_IS_MARK[codes])
        is_quote = codes[places] == ord('"')
        places = places[((self._in_string + np.cumsum(is_quote)) % 2 == 0) & ~is_quote]
        depths = self._depth + np.cumsum(_STEPS[codes[places]], dtype=np.int64)
        self._in_string = (self._in_string + int(is_quote.sum())) % 2
        self._depth = int(depths[-1]) if len(depths) else self._depth
        places, depths = places[depths <= deepest], depths[depths <= deepest]
        return list(zip(places.tolist(), codes[places].tolist(), depths.tolist(), strict=True))


class _Item:
    def __init__(self, limit: int) -> None:
        self._limit, self._held, self._size = limit, bytearray(), 0

    def add(self, part: bytes) -> None:
        self._size += len(part)
        if self._size <= self._limit:
            self._held += part

    def take(self) -> Iterator[tuple[bytes | str, int]]:
        if self._size > self._limit:
            yield "too_large", self._size
        elif self._held.strip(_BLANK):
            yield bytes(self._held), self._size


def items(stream: BinaryIO, limit: int, *, in_array: bool) -> Iterator[tuple[bytes | str, int]]:
    """Each item, or the reason why there is none to give, and its size."""
    scanner, item, is_open = _Scanner(), _Item(limit), not in_array
    # `read` would lose what it had gathered when it meets a cut.
    chunks = iter(partial(cast(BufferedIOBase, stream).read1, BATCH_BYTES), b"")
    for chunk in chunks:
        start = 0
        for place, mark, depth in scanner.outer_marks(chunk, int(in_array)):
            is_end = depth < int(in_array)
            if is_open:
                item.add(chunk[start : place + (mark != ord(",") and not is_end)])
                yield from item.take()
            item, is_open, start = _Item(limit), True, place + 1
            if is_end:
                if rest := sum(len(more.strip(_BLANK)) for more in chain([chunk[start:]], chunks)):
                    yield "after_the_end", rest
                return
        item.add(chunk[start:])
    if (rest := sum(size for _, size in item.take())) or in_array:
        yield "truncated_file", rest
