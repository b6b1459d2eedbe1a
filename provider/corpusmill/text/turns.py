"""A chat is stored as one text, its contents joined, and a list of each turn's role and size in bytes.

So dedup and the signals need not know of chats. Where a document is no chat, its turns are null, and it is one part.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.text.arrays import Array, as_texts, buffers
from corpusmill.text.edits import CUT, apply_edits, edits_column

TURNS = "chat turns"
"""The name of their column. It has a space, so that no signal can have the same."""
TURNS_TYPE = pa.list_(pa.struct({"role": pa.string(), "size": pa.int64()}))
SEPARATOR = "\n\n"


def _whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


@dataclass(frozen=True)
class Parts:
    """The contents of some documents, in order."""

    contents: pa.Array
    roles: pa.Array
    """Null for a document that is no chat."""
    firsts: Array
    """The index of each document's first part, and at the end the number of parts."""

    @classmethod
    def of(cls, texts: pa.Array | pa.ChunkedArray, turns: pa.Array | pa.ChunkedArray) -> "Parts":
        (data, offsets), turns = buffers(_whole(texts)), _whole(turns)
        counts = np.asarray(pc.list_value_length(turns).fill_null(1))
        firsts, is_turn = np.append(0, np.cumsum(counts)), np.repeat(np.asarray(turns.is_valid()), counts)
        roles, turn_sizes = turns.flatten().flatten()
        sizes = np.repeat(np.diff(offsets), counts)
        sizes[is_turn] = turn_sizes
        before = np.append(0, np.cumsum(sizes + len(SEPARATOR)))
        starts = before[:-1] + np.repeat(offsets[:-1] - before[firsts[:-1]], counts)
        bounds = np.append(np.column_stack([starts, starts + sizes]), offsets[-1])
        contents = as_texts(data, bounds).take(np.arange(0, 2 * len(sizes), 2))
        return cls(contents, roles.take(pa.array(np.cumsum(is_turn) - 1, mask=~is_turn)), firsts)

    @property
    def documents(self) -> Array:
        """For each part, the row of its document."""
        return np.repeat(np.arange(len(self.firsts) - 1), np.diff(self.firsts))

    def holding(self, contents: pa.Array | pa.ChunkedArray) -> "Parts":
        return Parts(_whole(contents).cast(pa.large_string()), self.roles, self.firsts)

    def texts(self) -> pa.Array:
        listed = pa.LargeListArray.from_arrays(self.firsts, self.contents)
        return pc.binary_join(listed, pa.scalar(SEPARATOR, pa.large_string()))

    def _listed(self, name: str, values: pa.Array) -> pa.Array:
        is_turn = np.asarray(self.roles.is_valid())
        items = pa.StructArray.from_arrays([self.roles, values], ["role", name]).filter(is_turn)
        offsets = np.append(0, np.cumsum(is_turn))[self.firsts]
        is_plain = np.diff(offsets) != np.diff(self.firsts)
        return pa.ListArray.from_arrays(offsets.astype(np.int32), items, mask=pa.array(is_plain))

    def turns(self) -> pa.Array:
        return self._listed("size", pc.binary_length(self.contents))

    def messages(self) -> pa.Array:
        return self._listed("content", self.contents.cast(pa.string()))

    def of_the_system(self, wanted: bool) -> "Parts":
        """With either only the system's contents or only the others'. The rest are empty."""
        is_system = pc.equal(self.roles, "system").fill_null(False)
        return self.holding(pc.if_else(pc.equal(is_system, wanted), self.contents, ""))

    def edited(self, columns: Sequence[pa.Array]) -> "Parts":
        """Applies spans of the joined texts. One that runs over several turns leaves its replacement in the first."""
        sizes = np.asarray(pc.binary_length(self.contents))
        places = np.append(0, np.cumsum(sizes + len(SEPARATOR)))
        own = []
        for column in columns:
            starts, ends, words = map(np.asarray, column.flatten().flatten())
            origins = places[self.firsts[np.asarray(pc.list_parent_indices(column))]]
            starts, ends = starts + origins, ends + origins
            first = np.searchsorted(places[:-1] + sizes, starts, "right")
            counts = np.maximum(np.searchsorted(places[:-1], ends) - first, 0)
            span = np.repeat(np.arange(len(starts)), counts)
            further = np.arange(len(span)) - np.repeat(np.cumsum(counts) - counts, counts)
            part = first[span] + further
            begin, end = (np.clip(edge[span] - places[part], 0, sizes[part]) for edge in (starts, ends))
            order = np.flatnonzero(begin < end)[np.argsort(part[begin < end], kind="stable")]
            replacements = np.where(further, CUT, words[span])
            own.append(edits_column(len(sizes), part[order], begin[order], end[order], replacements[order]))
        return self.holding(apply_edits(self.contents, own))


def with_parts(table: pa.Table, parts: Parts) -> pa.Table:
    """With new `text` and turns."""
    table = table.set_column(table.column_names.index("text"), "text", parts.texts())
    return table.set_column(table.column_names.index(TURNS), TURNS, parts.turns())
