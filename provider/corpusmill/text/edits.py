"""Edits as byte spans on a text that itself never changes, and their application."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.recipe.signals import PII_KINDS
from corpusmill.text.arrays import Array, as_texts, buffers

REPLACEMENTS = ("", *(f"<{entity}>" for entity in PII_KINDS))
"""What a span becomes. An edit holds an index into this, so it may only grow at the end."""
CUT = 0


def edits_column(documents: int, rows: Array, starts: Array, ends: Array, replacements: Array) -> pa.Array:
    """A list of spans for each document, from spans sorted by row."""
    spans = pa.StructArray.from_arrays(
        [starts.astype(np.int32), ends.astype(np.int32), replacements.astype(np.int8)], ["start", "end", "replacement"]
    )
    return pa.ListArray.from_arrays(np.searchsorted(rows, np.arange(documents + 1)).astype(np.int32), spans)


def apply_edits(texts: pa.Array, columns: Sequence[pa.Array]) -> pa.Array:
    """Apply the spans of several `edits` columns at once."""
    listed = [
        np.column_stack([pc.list_parent_indices(column), *column.flatten().flatten()]).astype(np.int64)
        for column in columns
    ]
    if not any(map(len, listed)):
        return texts
    data, offsets = buffers(texts)
    rows, starts, ends, words = np.concatenate(listed).T
    starts, ends = starts + offsets[rows], ends + offsets[rows]
    order = np.lexsort((-ends, starts))
    # A span that lies within an earlier one, as an address in a cut line does, leaves no trace.
    reached = np.maximum.accumulate(np.append(offsets[0], ends[order]))[:-1]
    shows = ends[order] > reached
    starts, ends, words = np.maximum(starts[order], reached)[shows], ends[order][shows], words[order][shows]

    # The same bytes, divided at every span and text. Taking a replacement in place of each span is then one copy.
    bounds = np.unique(np.concatenate([offsets, starts, ends]))
    chosen = np.arange(len(bounds) - 1)
    chosen[np.searchsorted(bounds, starts)] = len(chosen) + words
    pieces = pa.concat_arrays([as_texts(data, bounds), pa.array(REPLACEMENTS, pa.large_string())])
    edited, piece_offsets = buffers(pieces.take(chosen))
    return as_texts(edited, piece_offsets[np.searchsorted(bounds, offsets)])
