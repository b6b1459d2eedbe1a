"""Finds close vectors: k-means divides them into cells, and each cell is searched whole.

SemDeDup (Abbas et al. 2023) puts a vector into one cell, and misses the pairs across a border. Here it joins several.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from corpusmill.text.arrays import Array, buffers
from corpusmill.text.embedding import QUARTERS
from corpusmill.text.kernels import item, kernel

_ROUNDS = 6
_SAME_CENTRE = 0.98
_SIMILARITIES_AT_ONCE = 1 << 24
_ROWS_AT_ONCE = 512
CROWD = 16
"""A document with this many close predecessors is compared with no later one, unless it survives itself.

So a million paraphrases of one text cost linear time. Its predecessors stand in for it.
"""
_SPARE_TWINS = 2
# The quarters of two paraphrases do not start at quite the same sentence, so they may be this much farther apart.
_QUARTER_SLACK = 2
# Of float32, so that equal vectors reach a threshold of 1.
_ROUNDING = 1e-6
_DOCUMENT, _COMPARED, _CONTEXT, _IS_LONG, _START, _SIZE = range(6)
"""The columns of `about`. The last two locate a row's quarters."""


def _bytes_of(column: pa.ChunkedArray) -> tuple[Array, Array]:
    return buffers(column.combine_chunks().view(pa.large_string()))


def _unit(vectors: Array) -> Array:
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-30)[:, None]
    return vectors


def unit_vectors(table: pa.Table) -> Array:
    """Of a table with rows."""
    data, offsets = _bytes_of(table["vector"])
    return _unit(data[offsets[0] : offsets[-1]].view("<i2").reshape(len(table), -1).astype(np.float32))


def nearest_cells(vectors: Array, centres: Array, count: int) -> Array:
    """`count` for each vector."""
    found, step = np.empty((len(vectors), count), np.int32), max(_SIMILARITIES_AT_ONCE // len(centres), 1)
    for start in range(0, len(vectors), step):
        similarities = vectors[start : start + step] @ centres.T
        for rank in range(count):
            found[start : start + step, rank] = best = similarities.argmax(axis=1)
            similarities[np.arange(len(best)), best] = -np.inf
    return found


def find_centres(sample: Array, count: int) -> Array:
    """At most `count`, from a sample in random order."""
    centres = sample[:count]
    for _ in range(_ROUNDS):
        cells = nearest_cells(sample, centres, 1)[:, 0]
        order = np.argsort(cells, kind="stable")
        members = np.split(order, np.unique(cells[order], return_index=True)[1][1:])
        centres = _unit(np.stack([sample[own].sum(axis=0) for own in members]))
    # A crowd of paraphrases attracts many centres, and would keep a survivor for each.
    is_new = [not (centres[:cell] @ centre >= _SAME_CENTRE).any() for cell, centre in enumerate(centres)]
    return centres[is_new]


@kernel
def _quarters_agree(data: Array, one: Array, other: Array, threshold: float) -> bool:
    size = one[_SIZE] // QUARTERS
    if not (size and other[_SIZE]):
        return False
    for quarter in range(QUARTERS):
        left, right, product, squares, other_squares = (
            one[_START] + quarter * size,
            other[_START] + quarter * size,
            0,
            0,
            0,
        )
        for at in range(size):
            first, second = int(np.int64(item(data, left + at))), int(np.int64(item(data, right + at)))
            product, squares, other_squares = (
                product + first * second,
                squares + first * first,
                other_squares + second * second,
            )
        if product < (1 - _QUARTER_SLACK * (1 - threshold)) * np.sqrt(float(squares) * other_squares):
            return False
    return True


@kernel
def _walk(
    similarities: Array, about: Array, quarters: Array, is_compared: Array, survives: Array, threshold: float
) -> Array:
    """Pairs of a new row and an earlier one. The new rows are the last, and this sets their two flags."""
    pairs, close, first = [0][:0], np.empty(len(about), np.int64), len(about) - len(similarities)
    for row in range(first, len(about)):
        own, new, count = similarities[row - first], about[row], 0
        for other in range(row):
            if item(own, other) < threshold or not is_compared[other]:
                continue
            old = about[other]
            if old[_DOCUMENT] >= new[_DOCUMENT] or old[_CONTEXT] != new[_CONTEXT]:
                continue
            if not (new[_IS_LONG] or old[_IS_LONG]) or _quarters_agree(quarters, new, old, threshold):
                close[count] = other
                count += 1
        survivors = 0
        for rank, other in enumerate(close[:count]):
            survivors += survives[other]
            # Another cell may remove the survivors of this one, so a few others are listed too.
            if count < CROWD or rank < _SPARE_TWINS or (survives[other] and survivors <= CROWD):
                pairs.extend((row, other))
        survives[row] = new[_DOCUMENT] == new[_COMPARED] and not survivors
        is_compared[row] = new[_DOCUMENT] == new[_COMPARED] and (count < CROWD or not survivors)
    return np.array(pairs).reshape(-1, 2)


class Cell:
    """Takes rows in the order of the input, and keeps those that later ones have to be compared with.

    Besides its vectors, a row has its own number in `compared`, and a `context` that its twin has to share. Its
    `document` is the same number or, for a known duplicate, that of its survivor. Such a row is nobody's twin.
    """

    def __init__(self, threshold: float) -> None:
        self._threshold = min(threshold, 1 - _ROUNDING)
        self._held: list[pa.Table] = []
        self._survives = np.empty(0, np.bool_)

    def pairs_with(self, new: pa.Table) -> Iterator[pa.Table]:
        table, held = pa.concat_tables([*self._held, new]).combine_chunks(), len(self._survives)
        vectors, (quarters, offsets) = unit_vectors(table), _bytes_of(table["quarters"])
        columns = "document", "compared", "context", "is_long"
        about = np.column_stack([*(table[name].to_numpy() for name in columns), offsets[:-1], np.diff(offsets)])
        rows, survives, start = np.arange(held), self._survives, held
        while start < len(table):
            size = min(_ROWS_AT_ONCE, 1 + _SIMILARITIES_AT_ONCE // max(len(rows), 1), len(table) - start)
            front, rows = len(rows), np.append(rows, np.arange(start, start + size))
            # The vectors that are still of use are kept at the front, so that no block has to copy them all.
            vectors[front : len(rows)] = vectors[start : start + size]
            similarities = vectors[front : len(rows)] @ vectors[: len(rows)].T
            is_compared, survives = np.ones(len(rows), np.bool_), np.append(survives, np.zeros(size, np.bool_))
            pairs = rows[
                _walk(similarities, about[rows], quarters.view(np.int8), is_compared, survives, self._threshold)
            ]
            if len(pairs):
                later = {"document": about[pairs[:, 0], _DOCUMENT], "compared": about[pairs[:, 0], _COMPARED]}
                yield pa.table(later | {"twin": about[pairs[:, 1], _DOCUMENT], "id": table["id"].take(pairs[:, 1])})
            rows, survives, start = rows[is_compared], survives[is_compared], start + size
            vectors[front : len(rows)] = vectors[front + np.flatnonzero(is_compared[front:])]
        self._held, self._survives = [table.take(rows)], survives
