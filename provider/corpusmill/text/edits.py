"""Edits as byte spans on a text that itself never changes, and their application."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.recipe.signals import PII_ENTITIES
from corpusmill.text.kernels import Array, as_texts, buffers, kernel

REPLACEMENTS = ("", *(f"<{entity}>" for entity in PII_ENTITIES))
"""What a span becomes. An edit holds an index into this, so it may only grow at the end."""
CUT = 0


def edits_column(documents: int, rows: Array, starts: Array, ends: Array, replacements: Array) -> pa.Array:
    """A list of spans for each document, from spans sorted by row."""
    spans = pa.StructArray.from_arrays(
        [starts.astype(np.int32), ends.astype(np.int32), replacements.astype(np.int8)], ["start", "end", "replacement"]
    )
    return pa.ListArray.from_arrays(np.searchsorted(rows, np.arange(documents + 1)).astype(np.int32), spans)


@kernel
def _copy(source: Array, start: int, end: int, out: Array, size: int) -> int:
    for at in range(start, end):
        out[size] = source[at]
        size += 1
    return size


@kernel
def _apply(data: Array, offsets: Array, spans: Array, words: Array, word_offsets: Array, out: Array) -> Array:
    new_offsets = np.zeros(len(offsets), np.int64)
    size = span = 0
    for row in range(len(offsets) - 1):
        base = at = offsets[row]
        while span < len(spans) and spans[span, 0] == row:
            start, end, word = base + spans[span, 1], base + spans[span, 2], spans[span, 3]
            # A span that lies within an earlier one, as an address in a cut line does, leaves no trace.
            if end > at:
                size = _copy(data, at, start, out, size)
                size = _copy(words, word_offsets[word], word_offsets[word + 1], out, size)
                at = end
            span += 1
        size = _copy(data, at, offsets[row + 1], out, size)
        new_offsets[row + 1] = size
    return new_offsets


def apply_edits(texts: pa.Array, columns: Sequence[pa.Array]) -> pa.Array:
    """Apply the spans of several `edits` columns at once."""
    listed = [
        np.column_stack([pc.list_parent_indices(column), *column.flatten().flatten()]).astype(np.int64)
        for column in columns
    ]
    if not any(map(len, listed)):
        return texts
    spans = np.concatenate(listed)
    spans = np.ascontiguousarray(spans[np.lexsort((-spans[:, 2], spans[:, 1], spans[:, 0]))])
    data, offsets = buffers(texts)
    words, word_offsets = buffers(pa.array(REPLACEMENTS))
    out = np.empty(offsets[-1] - offsets[0] + np.diff(word_offsets)[spans[:, 3]].sum(), np.uint8)
    return as_texts(out, _apply(data, offsets, spans, words, word_offsets, out))
