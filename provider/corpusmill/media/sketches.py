"""Sketches: 256 bits of a record's thumbnails, of which a copy's differ in few. They only say what is worth comparing.

Each bit is the sign of a random sum of the picture's cosine coefficients (SimHash: Charikar, 2002). The signs of the
coefficients themselves, which pHash takes, are noise wherever a simple picture lacks a frequency.
"""

from functools import cache

import numpy as np

from corpusmill.media.pixels import is_flat
from corpusmill.media.thumbnails import SIDE, Thumbnails
from corpusmill.text.arrays import Array
from corpusmill.text.kernels import kernel

BITS, _BAND_BITS, _BAND_ROUNDS = 256, 32, 3
_FREQUENCIES = 12
_MOST_DIFFERENT_BITS = 48
# In a full bucket, a record is measured against so many of the first members, and as many of those just before it.
_REACH = 128


def _random(count: int, seed: int) -> Array:
    """NumPy promises this stream in every version."""
    return np.random.PCG64(seed).random_raw(count)


@cache
def _cosines() -> Array:
    return np.asarray(np.cos(np.pi * np.outer(np.arange(_FREQUENCIES), np.arange(SIDE) + 0.5) / SIDE), np.float32)


@cache
def _projection() -> Array:
    """Higher frequencies weigh more, as pictures have less of them. The mean brightness does not count."""
    weights = np.hypot(*np.indices((_FREQUENCIES, _FREQUENCIES))).reshape(-1, 1)
    spread = (_random(len(weights) * BITS, 0) >> np.uint64(11)) / 2**53 - 0.5
    return np.asarray(spread.reshape(-1, BITS) * weights, np.float32)


@cache
def _band_bits() -> Array:
    return np.concatenate([np.argsort(_random(BITS, 1 + round)) for round in range(_BAND_ROUNDS)])


def sketch_of(view: Thumbnails) -> Array | None:
    """Its bytes, or None if all its thumbnails are flat."""
    total = None
    for index, luma in enumerate(view["luma"]):
        if not is_flat(luma):
            sums = (_cosines() @ luma.astype(np.float32) @ _cosines().T).ravel() @ _projection()
            # Shifted, so that the order counts, and scaled, so that no single picture of a list decides the bits.
            sums = (np.roll(sums, index) if index else sums) / (np.linalg.norm(sums) + 1)
            total = sums if total is None else total + sums
    return None if total is None else np.packbits(total > 0)


def band_hashes(sketches: Array) -> Array:
    """For each sketch, a 64-bit key of each of its bands."""
    bands = np.packbits(np.unpackbits(sketches, axis=1)[:, _band_bits()], axis=1)
    values = np.ascontiguousarray(bands).view("<u4").astype(np.uint64)
    numbered = values | (np.arange(values.shape[1], dtype=np.uint64) << np.uint64(_BAND_BITS))
    # An odd factor spreads the keys over the partitions, and keeps different ones apart.
    return np.asarray(numbered * np.uint64(0x9E3779B97F4A7C15))


@kernel
def _different_bits(first: Array, second: Array) -> int:
    count = 0
    for word in range(len(first)):
        bits = first[word] ^ second[word]
        bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
        bits = (bits & np.uint64(0x3333333333333333)) + ((bits >> np.uint64(2)) & np.uint64(0x3333333333333333))
        bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
        count += int((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))
    return count


@kernel
def neighbours(hashes: Array, documents: Array, sketches: Array) -> Array:
    """Rows of a row, an earlier one in its bucket, and the bits between their sketches. Both come sorted by bucket.

    Each row gets at most three: the first that is near, which is the likeliest survivor, and the two nearest.
    """
    found, count, start = np.empty((3 * len(hashes), 3), np.int32), 0, 0
    for row in range(len(hashes)):
        if hashes[row] != hashes[start]:
            start = row
        first = nearest = second = (_MOST_DIFFERENT_BITS + 1, -1)
        other = start
        while other < row and documents[other] != documents[row] and second[0] > 0:
            measured = _different_bits(sketches[row], sketches[other]), other
            if first[1] < 0 and measured[0] < first[0]:
                first = measured
            if measured[0] < nearest[0]:
                nearest, second = measured, nearest
            elif measured[0] < second[0]:
                second = measured
            other = max(other + 1, row - _REACH) if other + 1 == start + _REACH else other + 1
        for bits, twin in (first, nearest, second):
            if twin >= 0:
                found[count, 0], found[count, 1], found[count, 2] = row, twin, bits
                count += 1
    return found[:count]
