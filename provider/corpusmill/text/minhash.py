"""MinHash signatures over 5-word shingles (Broder 1997), in datasketch's `affine32` scheme."""

from functools import cache

import numpy as np
import pyarrow as pa

from corpusmill.text.characters import UNSPACED, WORDLIKE, next_point, tables
from corpusmill.text.kernels import HASH_SEED, Array, buffers, extend_hash, hash_range, kernel

SCHEME = "affine32"
SEED = 1
PERMUTATIONS = 112
SHINGLE_WORDS = 5
UNSIGNED = 0xFFFFFFFF
"""Every value in the signature of a text that has no words."""


@cache
def _permutations() -> Array:
    from datasketch import MinHash

    return np.ascontiguousarray(MinHash(PERMUTATIONS, seed=SEED, scheme=SCHEME).permutations)


@kernel
def shingle_hashes(data: Array, at: int, end: int, classes: Array, lower: Array) -> Array:
    """A word is a lower-cased run of letters, marks and digits, or one character of a script without spaces."""
    words = np.empty(end - at, np.uint64)
    count = 0
    word = HASH_SEED
    inside = False
    while at < end:
        point, at = next_point(data, at)
        kind = classes[point]
        if inside and (kind & UNSPACED or not kind & WORDLIKE):
            words[count] = word
            count += 1
            inside = False
        if kind & UNSPACED:
            words[count] = extend_hash(HASH_SEED, point)
            count += 1
        elif kind & WORDLIKE:
            word = extend_hash(word if inside else HASH_SEED, lower[point])
            inside = True
    if inside:
        words[count] = word
        count += 1
    width = min(count, SHINGLE_WORDS)
    shingles = np.empty(count - width + 1 if count else 0, np.uint32)
    for first in range(len(shingles)):
        shingles[first] = np.uint32(hash_range(words, first, first + width))
    return shingles


@kernel
def _fmix32(value: np.uint32) -> np.uint32:
    """MurmurHash3's finalizer, which datasketch applies before it permutes."""
    value = np.uint32((value ^ value >> 16) * 0x85EBCA6B)
    value = np.uint32((value ^ value >> 13) * 0xC2B2AE35)
    return np.uint32(value ^ value >> 16)


@kernel
def _sign(data: Array, offsets: Array, classes: Array, lower: Array, a: Array, b: Array, out: Array) -> None:
    for row in range(len(out)):
        signature = out[row]
        for shingle in shingle_hashes(data, offsets[row], offsets[row + 1], classes, lower):
            value = _fmix32(shingle)
            for index in range(len(a)):
                signature[index] = min(signature[index], np.uint32(a[index] * value + b[index]))


def signatures(texts: pa.Array) -> Array:
    """One row of `PERMUTATIONS` 32-bit values for each text."""
    out = np.full((len(texts), PERMUTATIONS), UNSIGNED, np.uint32)
    a, b = _permutations()
    _sign(*buffers(texts), *tables(), a, b, out)
    return out
