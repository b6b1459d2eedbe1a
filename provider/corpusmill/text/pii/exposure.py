"""Personal data that a cut would hide from redaction, by taking its first part or the label before it."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.text.arrays import Array
from corpusmill.text.edits import CUT, apply_edits, edits_column
from corpusmill.text.pii.candidate import CONTEXT_BYTES
from corpusmill.text.pii.find import find_pii

Spans = tuple[Array, Array]
"""Sorted starts and ends. A position has its text's row in the high 32 bits, and a byte of it in the low ones."""
_BYTE = 0xFFFFFFFF


def _finds(texts: pa.Array, rows: Array, entities: Sequence[str], language: str) -> Spans:
    edits = find_pii(texts.take(rows), entities, language)["edits"].combine_chunks()
    own = rows[np.asarray(pc.list_parent_indices(edits))] << 32
    starts, ends, _ = edits.flatten().flatten()
    return own + np.asarray(starts), own + np.asarray(ends)


def _bytes_before(spans: Spans, positions: Array) -> Array:
    """That the spans hold, in all texts up to each position."""
    (starts, ends), begun = spans, spans[0].searchsorted(positions, "right")
    return np.asarray(np.append(0, np.cumsum(ends - starts))[begun] - (np.append(0, ends)[begun] - positions).clip(0))


def needed_by_redaction(texts: pa.Array, cuts: Spans, entities: Sequence[str], language: str) -> Spans:
    """The finds of which the cuts would leave a part that is found no more, with their context. These may overlap."""
    if not (entities and len(cuts[0])):
        return cuts[0][:0], cuts[1][:0]

    def after_the_cuts(positions: Array) -> Array:
        return np.asarray(positions - _bytes_before(cuts, positions) + _bytes_before(cuts, positions & ~_BYTE))

    starts, ends = _finds(texts, np.unique(cuts[0] >> 32), entities, language)
    firsts, lasts = (starts & ~_BYTE) + ((starts & _BYTE) - CONTEXT_BYTES).clip(0), ends + CONTEXT_BYTES
    is_at_risk = (_bytes_before(cuts, lasts) > _bytes_before(cuts, firsts)) & (
        after_the_cuts(ends) > after_the_cuts(starts)
    )
    if is_at_risk.any():
        column = edits_column(len(texts), cuts[0] >> 32, cuts[0] & _BYTE, cuts[1] & _BYTE, np.full(len(cuts[0]), CUT))
        still = _finds(apply_edits(texts, [column]), np.unique(starts[is_at_risk] >> 32), entities, language)
        starts, ends = after_the_cuts(starts), after_the_cuts(ends)
        is_at_risk &= _bytes_before(still, ends) - _bytes_before(still, starts) < ends - starts
    return firsts[is_at_risk], lasts[is_at_risk]


def without(spans: Spans, holes: Spans) -> Spans:
    """What is left of spans that do not touch each other."""
    bounds = np.unique(np.concatenate([*spans, *holes]))

    def covers(some: Spans) -> Array:
        return np.asarray(
            np.sort(some[0]).searchsorted(bounds, "right") > np.sort(some[1]).searchsorted(bounds, "right")
        )

    left = np.flatnonzero(covers(spans) & ~covers(holes))
    return bounds[left], bounds[left + 1]
