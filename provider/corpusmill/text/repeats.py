"""Finds every window of `length` bytes that has stood before, without a table of all windows.

A window's anchor is the lowest hash of its substrings of half its length, which is known as a minimizer (Roberts et
al. 2004). It depends on the window's bytes alone, so equal windows have equal anchors, and only the windows of one
anchor have to be compared. Neighbouring windows mostly share theirs, and form a run. Hashes only propose: every
match is confirmed on the bytes.
"""

from typing import Any

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.kernels import HASH_PRIME, HASH_SEED, extend_hash, item, kernel, table_size

_LONGEST_RUN = 4
"""In lengths. Text that repeats a short pattern has one anchor throughout."""


@kernel
def _power(exponent: int) -> np.uint64:
    power = np.uint64(1)
    for _ in range(exponent):
        power *= HASH_PRIME
    return power


@kernel
def _start_hash(data: Array, start: int, end: int) -> np.uint64:
    state = np.uint64(0)
    for at in range(start, end):
        state = (state + np.uint64(item(data, at))) * HASH_PRIME
    return state


@kernel
def _rolled(state: np.uint64, data: Array, start: int, width: int, power: np.uint64) -> np.uint64:
    """From the hash of the bytes at `start - 1` to that of those at `start`."""
    change = np.uint64(item(data, start + width - 1)) - np.uint64(item(data, start - 1)) * power
    return state * HASH_PRIME + change * HASH_PRIME


@kernel
def _lowest(hashes: Array, start: int, count: int) -> tuple[np.uint64, int]:
    """And where it stands last. In two loops, because the first is then vectorized."""
    lowest, at = item(hashes, start), start + count - 1
    for index in range(count):
        lowest = min(lowest, item(hashes, start + index))
    while item(hashes, at) != lowest:
        at -= 1
    return lowest, at


@kernel
def anchor_runs(data: Array, offsets: Array, length: int) -> tuple[Array, Array, Array]:
    """Each run's anchor, the byte at which its first window starts, and its number of windows."""
    width, room = length // 2, offsets[-1] - offsets[0]
    choices, power = length - width + 1, _power(width)
    anchors, starts, counts = np.empty(room, np.uint64), np.empty(room, np.int64), np.empty(room, np.int32)
    hashes, runs = np.empty(np.diff(offsets).max(), np.uint64), 0
    for text in range(len(offsets) - 1):
        first, size = offsets[text], offsets[text + 1] - offsets[text]
        if size < length:
            continue
        hashes[0] = state = _start_hash(data, first, first + width)
        for at in range(1, size - width + 1):
            hashes[np.uint64(at)] = state = _rolled(state, data, first + at, width, power)
        window, windows, lowest, last_seen = 0, size - length + 1, hashes[0], -1
        while window < windows:
            if last_seen < window:
                lowest, last_seen = _lowest(hashes, window, choices)
            end, limit, anchor = window + 1, min(windows, window + _LONGEST_RUN * length), lowest
            while end < windows:
                if item(hashes, end + choices - 1) <= lowest:
                    lowest, last_seen = item(hashes, end + choices - 1), end + choices - 1
                if lowest != anchor or end > last_seen or end == limit:
                    break
                end += 1
            anchors[runs], starts[runs], counts[runs] = extend_hash(HASH_SEED, anchor), first + window, end - window
            runs, window = runs + 1, end
    return anchors[:runs].copy(), starts[:runs].copy(), counts[:runs].copy()


@kernel
def _same(data: Array, first: int, second: int, size: int) -> bool:
    """Without an early exit, so that the loop is vectorized."""
    differences = np.uint8(0)
    for at in range(size):
        differences = np.uint8(differences | (item(data, first + at) ^ item(data, second + at)))
    return bool(differences == 0)


@kernel
def _bit(state: np.uint64, bits: int) -> tuple[np.uint64, np.uint64]:
    """Its word and its mask."""
    number = (state >> np.uint64(24)) & np.uint64(bits - 1)
    return number >> np.uint64(6), np.uint64(1) << (number & np.uint64(63))


@kernel
def _seen_twice(data: Array, starts: Array, counts: Array, runs: Array, length: int) -> tuple[Array, int]:
    """Bits for the hashes that may occur twice, and their number. Only those then need a slot in a table.

    A phrase that is a little too short to be cut can have one anchor in a million different surroundings.
    """
    bits, power, marked = max(table_size(4 * counts[runs].sum()), 64), _power(length), 0
    once, twice = np.zeros(bits // 64, np.uint64), np.zeros(bits // 64, np.uint64)
    for run in runs:
        state = _start_hash(data, starts[run], starts[run] + length)
        for window in range(counts[run]):
            state = _rolled(state, data, starts[run] + window, length, power) if window else state
            word, mask = _bit(state, bits)
            if once[word] & mask and not twice[word] & mask:
                twice[word] |= mask
                marked += 1
            once[word] |= mask
    return twice, marked


@kernel
def _grown(table: Array) -> Array:
    larger = np.zeros((2 * len(table), 3), np.int64)
    for old in np.flatnonzero(table[:, 0]):
        slot = (table[old, 2] >> 8) & (len(larger) - 1)
        while larger[slot, 0]:
            slot = (slot + 1) & (len(larger) - 1)
        larger[slot] = table[old]
    return larger


@kernel
def _match_windows(
    data: Array, starts: Array, counts: Array, places: Array, runs: Array, length: int, found: list[Any]
) -> None:
    twice, marked = _seen_twice(data, starts, counts, runs, length)
    if not marked:
        return
    # A row has 1 + the run of a window's first occurrence, its number in that run, and its hash.
    table, used, power = np.zeros((table_size(marked), 3), np.int64), 0, _power(length)
    for run in runs:
        state, source, source_window, is_open = _start_hash(data, starts[run], starts[run] + length), -1, 0, False
        for window in range(counts[run]):
            at = starts[run] + window
            state = _rolled(state, data, at, length, power) if window else state
            word, mask = _bit(state, 64 * len(twice))
            if not twice[word] & mask:
                source, is_open = -1, False
                continue
            tag = np.int64(state >> np.uint64(24))
            slot, follows = (tag >> 8) & (len(table) - 1), False
            while table[slot, 0]:
                if table[slot, 2] == tag:
                    other = starts[table[slot, 0] - 1] + table[slot, 1]
                    follows = table[slot, 0] - 1 == source and table[slot, 1] == source_window + 1
                    if data[other + length - 1] == data[at + length - 1] if follows else _same(data, other, at, length):
                        break
                slot = (slot + 1) & (len(table) - 1)
            if not table[slot, 0]:
                table[slot, 0], table[slot, 1], table[slot, 2] = run + 1, window, tag
                source, is_open, used = -1, False, used + 1
                table = _grown(table) if 2 * used > len(table) else table
                continue
            source, source_window = table[slot, 0] - 1, table[slot, 1]
            distance = places[run, 1] + window - places[source, 1] - source_window
            if places[run, 0] == places[source, 0] and distance < length:
                is_open = False
            elif is_open and follows:
                found[-3] += 1
            else:
                found.extend((run, np.int64(window), 1, source, source_window))
                is_open = True


@kernel
def repeated_windows(data: Array, anchors: Array, starts: Array, counts: Array, places: Array, length: int) -> Array:
    """Rows of a run, a window in it, a number of windows from there on, and the run and window where they first stood.

    `places` has each run's document and its offset there, and the runs are sorted by anchor and then by place. A window
    that overlaps its own first occurrence is no repeat, or that occurrence would not stay whole.
    """
    found: list[Any] = [np.int64(0)][:0]
    others, first = np.empty(len(anchors), np.int64), 0
    while first < len(anchors):
        others[0], count, run = first, 1, first + 1
        while run < len(anchors) and anchors[run] == anchors[first]:
            is_apart = places[run, 0] != places[first, 0] or places[run, 1] - places[first, 1] >= length
            size = counts[run] + length - 1
            if is_apart and counts[run] == counts[first] and _same(data, starts[run], starts[first], size):
                found.extend((run, 0, np.int64(counts[run]), first, 0))
            else:
                others[count] = run
                count += 1
            run += 1
        if count > 1 or counts[first] > length:
            _match_windows(data, starts, counts, places, others[:count], length, found)
        first = run
    return np.array(found).reshape(-1, 5)


@kernel
def gather(data: Array, starts: Array, sizes: Array) -> tuple[Array, Array]:
    """Ranges of bytes, which may overlap, one after the other, and the offsets that divide them."""
    offsets = np.zeros(len(starts) + 1, np.int64)
    offsets[1:] = np.cumsum(sizes)
    content = np.empty(offsets[-1], np.uint8)
    for index, start in enumerate(starts):
        target = offsets[index]
        for at in range(sizes[index]):
            content[np.uint64(target + at)] = item(data, start + at)
    return content, offsets
