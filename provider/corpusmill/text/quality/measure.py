"""All quality signals of a batch of texts, from one decoding and one splitting of each."""

import numpy as np
import pyarrow as pa

from corpusmill.recipe.signals import C4_SIGNALS, QUALITY_SIGNALS, REPETITION_SIGNALS, WORD_SIGNALS
from corpusmill.text.arrays import Array, buffers
from corpusmill.text.characters import decode, line_bounds, next_point, tables
from corpusmill.text.edits import CUT, edits_column
from corpusmill.text.kernels import kernel
from corpusmill.text.quality.c4 import clean_lines
from corpusmill.text.quality.lines import measure_lines
from corpusmill.text.quality.repetition import measure_repetition
from corpusmill.text.quality.tokens import split_tokens
from corpusmill.text.quality.words import measure_words

_REPETITION = len(WORD_SIGNALS)
_C4 = _REPETITION + len(REPETITION_SIGNALS)
_LINES = _C4 + len(C4_SIGNALS)


@kernel
def _what_stays(points: Array, kinds: Array, starts: Array, stays: Array) -> tuple[Array, Array, Array]:
    """The document after C4's cuts, made by moving what stays to the front of its arrays."""
    moved_to = np.empty(len(points), np.int32)
    size = tokens = 0
    for at in range(len(points)):
        points[size], kinds[size], moved_to[at] = points[at], kinds[at], size
        size += stays[at]
    for start in starts:
        starts[tokens] = moved_to[start]
        tokens += stays[start]
    return points[:size], kinds[:size], starts[:tokens]


@kernel
def _list_cuts(data: Array, row: int, stays: Array, cuts: Array, count: int) -> int:
    """Append the byte ranges of one document's `data` that do not stay, as (row, start, end)."""
    byte = 0
    for at in range(len(stays)):
        _, following = next_point(data, byte)
        if not stays[at]:
            if at == 0 or stays[at - 1]:
                cuts[count, 0], cuts[count, 1] = row, byte
                count += 1
            cuts[count - 1, 2] = following
        byte = following
    return count


@kernel
def _measure(
    data: Array, offsets: Array, classes: Array, lower: Array, cut: bool, needs_terminal: bool, out: Array, cuts: Array
) -> int:
    count = 0
    for row in range(len(out)):
        points, kinds = decode(data, offsets[row], offsets[row + 1], classes)
        starts, ends = split_tokens(points, kinds)
        bounds, signals = line_bounds(points), out[row]
        measure_words(points, kinds, starts, ends, bounds, signals[:_REPETITION])
        measure_repetition(points, kinds, starts, ends, bounds, signals[_REPETITION:_C4])
        stays = clean_lines(points, kinds, starts, bounds, lower, needs_terminal, signals[_C4:_LINES])
        if cut and not stays.all():
            count = _list_cuts(data[offsets[row] : offsets[row + 1]], row, stays, cuts, count)
            points, kinds, starts = _what_stays(points, kinds, starts, stays)
            bounds = line_bounds(points)
        measure_lines(points, kinds, starts, bounds, signals[_LINES:])
    return count


def measure_quality(texts: pa.Array, *, c4_cuts: bool, c4_terminal_punctuation: bool) -> pa.Table:
    """The signals, and an `edits` column. With `c4_cuts`, FineWeb's signals describe the text after the cuts."""
    data, offsets = buffers(texts)
    out = np.zeros((len(texts), len(QUALITY_SIGNALS)))
    # At worst every other byte starts a cut. Pages that are never written cost no memory.
    cuts = np.empty((int(offsets[-1] - offsets[0]) // 2 + len(texts), 3), np.int32)
    count = _measure(data, offsets, *tables(), c4_cuts, c4_cuts and c4_terminal_punctuation, out, cuts)
    columns = {
        name: out[:, column].astype(np.int64 if name.endswith("_count") else np.float64)
        for column, name in enumerate(QUALITY_SIGNALS)
    }
    rows, starts, ends = cuts[:count].T
    return pa.table({**columns, "edits": edits_column(len(texts), rows, starts, ends, np.full(count, CUT))})
