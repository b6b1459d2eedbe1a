"""Reckons from a page's tags what it would cost to parse.

The parser cannot be interrupted, and is quadratic in several things. A clock would not give the same result twice, so
the cost is counted in steps of about 0.2 µs.
"""

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.kernels import HASH_SEED, find_byte, find_slot, hash_range, kernel, table_size
from corpusmill.text.web import vocabulary as v

MAX_DEPTH = 4096
MAX_STEPS = 30_000_000
BYTES_PER_STEP = 64
_STEPS_PER_ELEMENT = 30
_FINE, _TOO_DEEP, _TOO_COMPLEX = range(3)
_OPEN, _CLOSE, _SLASH, _DASH, _BANG, _EQUALS, _QUOTE, _APOSTROPHE = b"<>/-!=\"'"


@kernel
def _end_of_comment(data: Array, at: int) -> int:
    while at + 2 < len(data):
        if data[at + 2] == _CLOSE and data[at] == _DASH and data[at + 1] in (_DASH, _BANG):
            return at + 3
        at += 1
    return len(data)


@kernel
def _end_of_raw_text(data: Array, at: int, name: np.uint64, length: int) -> int:
    while at + length + 2 <= len(data):
        if data[at] == _OPEN and data[at + 1] == _SLASH:  # noqa: SIM102
            if v.hash_name(data, at + 2, at + 2 + length, HASH_SEED) == name:
                return at + 2 + length
        at = find_byte(data, _OPEN, at + 1, len(data))
    return len(data)


@kernel
def _end_of_attributes(data: Array, at: int) -> tuple[int, int]:
    """And about how many there are."""
    count, follows_equals, follows_gap = 0, False, True
    while at < len(data) and data[at] != _CLOSE:
        byte = data[at]
        at += 1
        if follows_equals and byte in (_QUOTE, _APOSTROPHE):
            at, follows_equals, follows_gap = find_byte(data, byte, at, len(data)) + 1, False, True
        elif byte <= 32 or byte == _SLASH:
            follows_equals, follows_gap = follows_equals and byte <= 32, True
        else:
            count += follows_gap
            follows_equals, follows_gap = byte == _EQUALS, False
    return min(at, len(data)), count


@kernel
def _entry(table: Array, keys: Array, used: int, key: np.uint64) -> tuple[int, int]:
    """The number of a key, which is added if it is new, and how many keys there are."""
    slot = find_slot(table, keys, key)
    if table[slot] == 0:
        keys[used] = key
        used += 1
        table[slot] = used
    return int(np.int64(table[slot])) - 1, used


@kernel
def _reckon(data: Array, tags: int, words: tuple[Array, Array, Array]) -> int:
    """An end tag is taken to close only an element of its own name."""
    table, keys, used = np.zeros(table_size(2 * tags), np.int32), np.empty(2 * tags, np.uint64), 0
    # For a name: the last open element of that name, from 1. For a formatting tag: how many just like it are open.
    counts = np.zeros(2 * tags, np.int32)
    opened_before, format_of = np.empty(tags + 1, np.int32), np.empty(tags + 1, np.int32)
    elements = depth = blocks = formats = drawings = steps = options = at = text_start = 0
    while at + 2 < len(data):
        if data[at] != _OPEN:
            at = find_byte(data, _OPEN, at, len(data))
            continue
        start, closes = at, data[at + 1] == _SLASH
        at = first = at + (2 if closes else 1)
        is_comment = not closes and data[at] == _BANG and data[at + 1] == _DASH
        if not (is_comment and at + 2 < len(data) and data[at + 2] == _DASH) and not 97 <= data[at] | 32 <= 122:
            continue
        steps += blocks * ((start - text_start) // BYTES_PER_STEP)
        if is_comment:
            at = _end_of_comment(data, at + 1)
        else:
            while at < len(data) and data[at] > 32 and data[at] != _SLASH and data[at] != _CLOSE:
                at += 1
            key, length = v.hash_name(data, first, at, HASH_SEED), at - first
            flags = v.meaning(words, key)
            kind = flags >> v.KIND_SHIFT
            name, used = _entry(table, keys, used, key)
            at, attributes = _end_of_attributes(data, at)
            steps += attributes * attributes // 16
            if closes:
                element = counts[name]
                if element:
                    counts[name] = opened_before[element]
                    depth, drawings = depth - 1, drawings - (kind == v.SVG)
                    if format_of[element] < 0:
                        blocks -= 1
                    else:
                        counts[format_of[element]] -= 1
                        formats -= counts[format_of[element]] == 0
                    text_start = at
                    continue
            # In a drawing, these are elements like any other.
            elif flags & v.RAW_TEXT and not drawings:
                at = _end_of_raw_text(data, at, key, length)
            elif kind == v.OPTION:
                options += 1
                steps += options // 6
            # A link closes the one before it, and `<path/>` closes itself.
            elif not (
                flags & v.UNNESTED or (kind == v.ANCHOR and counts[name]) or (drawings and data[at - 1] == _SLASH)
            ):
                elements, depth, drawings = elements + 1, depth + 1, drawings + (kind == v.SVG)
                opened_before[elements], counts[name], format_of[elements] = counts[name], elements, -1
                if flags & v.FORMATTING:
                    format_of[elements], used = _entry(table, keys, used, hash_range(data, start, at))
                    formats += counts[format_of[elements]] == 0
                    counts[format_of[elements]] += 1
                else:
                    blocks, options = blocks + 1, 0 if kind == v.SELECT else options
        text_start = at
        steps += (_STEPS_PER_ELEMENT + blocks + formats) * (1 + formats)
        if depth > MAX_DEPTH or steps > MAX_STEPS:
            return _TOO_DEEP if depth > MAX_DEPTH else _TOO_COMPLEX
    return _TOO_COMPLEX if steps + blocks * ((len(data) - text_start) // BYTES_PER_STEP) > MAX_STEPS else _FINE


def excess(page: bytes) -> str | None:
    """Which limit the page's tags break."""
    # Every tag but an end tag costs steps, so no more than these are met before the limit.
    tags = min(v.count_tags(data := np.frombuffer(page, np.uint8))[0] + 1, MAX_STEPS // _STEPS_PER_ELEMENT + 2)
    return (None, "too_deep", "too_complex")[_reckon(data, tags, v.vocabulary())]
