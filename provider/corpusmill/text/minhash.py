"""MinHash signatures over 5-word shingles (Broder 1997), in datasketch's `affine32` scheme."""

import numpy as np
import pyarrow as pa

from corpusmill.text.arrays import Array, buffers
from corpusmill.text.characters import UNSPACED, WORDLIKE, next_point
from corpusmill.text.derived import derived
from corpusmill.text.folding import ACCENT, FOLDS, SIGN, carries_meaning, folding_tables
from corpusmill.text.kernels import HASH_SEED, extend_hash, hash_range, item, kernel

SCHEME = "affine32"
SEED = 1
PERMUTATIONS = 112
SHINGLE_WORDS = 5
UNSIGNED = 0xFFFFFFFF
"""Every value in the signature of a text that has no words."""


@derived("datasketch")
def _permutations() -> tuple[Array, ...]:
    from datasketch import MinHash

    return tuple(np.ascontiguousarray(MinHash(PERMUTATIONS, seed=SEED, scheme=SCHEME).permutations))


@kernel
def shingle_hashes(
    data: Array, at: int, end: int, classes: Array, lower: Array, starts: Array, spellings: Array
) -> Array:
    """A word is a lower-cased run of letters, marks and digits, a sign, or one character of a script without spaces."""
    # A character of three bytes can stand for up to seven words.
    words = np.empty(3 * (end - at) + 1, np.uint64)
    count = spelt = spelling_end = kind = 0
    word, text_start = HASH_SEED, at
    inside = False
    while at < end or spelt < spelling_end:
        if spelt < spelling_end:
            point, spelt = spellings[spelt], spelt + 1
        else:
            point, at = next_point(data, at)
        before, kind = kind, item(classes, point)
        if kind & (UNSPACED | FOLDS | SIGN | ACCENT):
            if kind & FOLDS:
                spelt, spelling_end, kind = starts[point], starts[point + 1], before
                continue
            if kind & UNSPACED or (kind & SIGN and carries_meaning(point, before, data, text_start, at, end, classes)):
                count += inside
                words[count] = extend_hash(HASH_SEED, point)
                count += 1
                word, inside = HASH_SEED, False
                continue
            if kind & ACCENT and inside:
                # A sum, because the accents of one letter may come in any order.
                word += extend_hash(HASH_SEED, point)
                words[count] = word
                continue
        # Written without a branch, since the processor would mispredict it at every word's end.
        goes_on = kind & WORDLIKE != 0
        count += inside & (not goes_on)
        longer = extend_hash(word, item(lower, point))
        words[np.uint64(count)] = longer
        word, inside = longer if goes_on else HASH_SEED, goes_on
    count += inside
    width = min(count, SHINGLE_WORDS)
    shingles = np.empty(count - width + 1 if count else 0, np.uint32)
    if width < SHINGLE_WORDS:
        shingles[:] = np.uint32(hash_range(words, 0, width))
        return shingles
    # With a fixed width, this loop is vectorized.
    for first in range(len(shingles)):
        state = HASH_SEED
        for offset in range(SHINGLE_WORDS):
            state = extend_hash(state, item(words, first + offset))
        shingles[first] = np.uint32(state)
    return shingles


@kernel
def _fmix32(value: np.uint32) -> np.uint32:
    """MurmurHash3's finalizer, which datasketch applies before it permutes."""
    value = np.uint32((value ^ value >> 16) * 0x85EBCA6B)
    value = np.uint32((value ^ value >> 13) * 0xC2B2AE35)
    return np.uint32(value ^ value >> 16)


@kernel
def _sign(
    data: Array, offsets: Array, alphabet: tuple[Array, Array, Array, Array], a: Array, b: Array, out: Array
) -> None:
    for row in range(len(out)):
        shingles = shingle_hashes(data, offsets[row], offsets[row + 1], *alphabet)
        for at in range(len(shingles)):
            shingles[at] = _fmix32(shingles[at])
        for index in range(len(a)):
            factor, term, least = a[index], b[index], out[row, index]
            for at in range(len(shingles)):
                least = min(least, np.uint32(factor * shingles[at] + term))
            out[row, index] = least


def signatures(texts: pa.Array, folds: bool = True) -> Array:
    """One row of `PERMUTATIONS` 32-bit values for each text. Without `folds`, it is as in `shingles_version` 1."""
    out = np.full((len(texts), PERMUTATIONS), UNSIGNED, np.uint32)
    a, b = _permutations()
    _sign(*buffers(texts), folding_tables(folds), a, b, out)
    return out
