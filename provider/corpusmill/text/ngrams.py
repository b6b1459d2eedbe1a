"""A second language detector: naive Bayes over n-grams of letters. `benchmarks/language_ngrams.py` makes its table."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.text.arrays import Array, buffers
from corpusmill.text.characters import LETTER, MARK, UPPER, next_point, tables
from corpusmill.text.kernels import HASH_SEED, extend_hash, kernel

TABLE = Path(__file__).with_name("ngrams.npz")
BUCKET_BITS = 22
STEPS = 3
"""A weight is a natural logarithm, in so many steps."""
_LONGEST_WORD = 40
_SPACE = 32


@dataclass(frozen=True)
class Table:
    codes: list[str]
    expected: Array
    """For each language, the mean weight of an n-gram of its own texts."""
    starts: Array
    """Of each bucket's entries."""
    entries: Array
    """A row for each: the language and the weight."""


@cache
def ngram_table() -> Table:
    with np.load(TABLE) as stored:
        starts = np.zeros((1 << BUCKET_BITS) + 1, np.int32)
        last_of_bucket = np.flatnonzero(np.append(stored["gaps"][1:], 1))
        starts[np.cumsum(stored["gaps"], dtype=np.int32)[last_of_bucket] + 1] = last_of_bucket + 1
        entries = np.column_stack([stored["languages"], stored["weights"]])
        return Table(stored["codes"].tolist(), stored["expected"], np.maximum.accumulate(starts), entries)


@kernel
def _add_buckets(word: Array, length: int, buckets: Array, count: int) -> int:
    """`word` has a space at both ends."""
    for first in range(length - 1):
        state = HASH_SEED
        for size in range(1, min(5, length - first) + 1):
            state = extend_hash(state, word[first + size - 1])
            if size >= 4 or (size == 3 and first == 0) or (size == 1 and word[first] > 127):
                buckets[count] = state >> np.uint64(64 - BUCKET_BITS)
                count += 1
    return count


@kernel
def _score(
    data: Array,
    offsets: Array,
    strides: Array,
    classes: Array,
    lower: Array,
    starts: Array,
    entries: Array,
    sums: Array,
) -> None:
    word = np.full(_LONGEST_WORD + 2, _SPACE, np.int32)
    for row in range(len(strides)):
        at, end = offsets[row], offsets[row + 1]
        buckets, counts = np.empty((4, 3 * (end - at) + 3), np.int32), np.zeros(2, np.int64)
        length = words = has_capital = 0
        while at <= end:
            point, at = next_point(data, at) if at < end else (_SPACE, at + 1)
            if classes[point] & (LETTER | MARK):
                length = min(length + 1, _LONGEST_WORD)
                word[length], has_capital = lower[point], has_capital | (classes[point] & UPPER != 0)
            elif length:
                if words % strides[row] == 0:
                    word[length + 1] = _SPACE
                    counts[has_capital] = _add_buckets(word, length + 2, buckets[has_capital], counts[has_capital])
                length, has_capital, words = 0, 0, words + 1
        for case in range(2):
            own, count = sums[case, row], counts[case]
            own[-1] = count
            # In loops without a branch, the processor waits for many places of the large arrays at once.
            for index in range(count):
                bucket = buckets[case, index]
                buckets[2, index], buckets[3, index] = starts[bucket], starts[bucket + 1]
            for index in range(count):
                buckets[case, index] = entries[min(buckets[2, index], len(entries) - 1), 0]
            for index in range(count):
                for entry in range(np.uint32(buckets[2, index]), np.uint32(buckets[3, index])):
                    own[entries[entry, 0]] += entries[entry, 1]


def ngram_scores(texts: pa.Array, strides: Array) -> Array:
    """For the words without a capital and for those with one, and for each text: each language's sum of weights.

    The last column is the number of n-grams. Of a text, one word in so many as its stride is read.
    """
    table = ngram_table()
    sums = np.zeros((2, len(texts), len(table.codes) + 1), np.int32)
    _score(*buffers(texts), strides, *tables(), table.starts, table.entries, sums)
    return sums
