"""Lines as hashes, and texts without some of them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.text.arrays import Array, buffers
from corpusmill.text.kernels import hash_range, kernel


@kernel
def _hashes(data: Array, offsets: Array) -> Array:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for line in range(len(hashes)):
        hashes[line] = hash_range(data, offsets[line], offsets[line + 1])
    return hashes


class Lines:
    """Lines are the same if they differ only in the space around them."""

    def __init__(self, texts: pa.Array, min_characters: int) -> None:
        split = pc.split_pattern(texts, "\n")
        self._texts, self._lines, self._rows = texts, split.flatten(), np.asarray(pc.list_parent_indices(split))
        trimmed = pc.utf8_trim_whitespace(self._lines)
        is_long = pc.greater_equal(pc.utf8_length(trimmed), min_characters)
        self._counts = np.asarray(pc.and_(is_long, pc.match_substring_regex(trimmed, r"\pL")))
        self._hashes = _hashes(*buffers(trimmed))

    def once_for_each_text(self) -> Array:
        lines = pa.table({"row": self._rows, "line": self._hashes}).filter(self._counts)
        return np.asarray(lines.group_by(["row", "line"], use_threads=False).aggregate([])["line"])

    def _needed_by_redaction(self, cut: Array, entities: Sequence[str], language: str) -> Array:
        """Such as the first line of a private key."""
        from corpusmill.text.pii.exposure import needed_by_redaction

        sizes = np.asarray(pc.binary_length(self._lines))
        before = np.cumsum(sizes + 1) - sizes - 1
        starts = (self._rows.astype(np.int64) << 32) + before - before[np.searchsorted(self._rows, self._rows)]
        ends = starts + sizes
        firsts, lasts = needed_by_redaction(self._texts, (starts[cut], ends[cut]), entities, language)
        return np.asarray(cut & (firsts.searchsorted(ends) > lasts.searchsorted(starts, "right")))

    def without(self, unwanted: Array, entities: Sequence[str] = (), language: str = "") -> tuple[pa.Array, Array]:
        """The texts, and how many lines each has lost. `unwanted` is sorted. `entities` will be redacted."""
        is_listed = np.searchsorted(unwanted, self._hashes, "right") > np.searchsorted(unwanted, self._hashes)
        cut, count = self._counts & is_listed, len(self._texts)
        while entities and (needed := self._needed_by_redaction(cut, entities, language)).any():
            cut &= ~needed
        offsets = np.searchsorted(self._rows[~cut], np.arange(count + 1))
        left = pa.LargeListArray.from_arrays(offsets, self._lines.filter(~cut))
        return pc.binary_join(left, pa.scalar("\n", self._lines.type)), np.bincount(self._rows[cut], minlength=count)
