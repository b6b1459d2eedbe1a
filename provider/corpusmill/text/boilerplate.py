"""Lines as hashes, and texts without some of them."""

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

    def without(self, unwanted: Array) -> tuple[pa.Array, Array]:
        """The texts, and how many lines each has lost. `unwanted` is sorted."""
        is_listed = np.searchsorted(unwanted, self._hashes, "right") > np.searchsorted(unwanted, self._hashes)
        cut, count = self._counts & is_listed, len(self._texts)
        offsets = np.searchsorted(self._rows[~cut], np.arange(count + 1))
        left = pa.LargeListArray.from_arrays(offsets, self._lines.filter(~cut))
        return pc.binary_join(left, pa.scalar("\n", self._lines.type)), np.bincount(self._rows[cut], minlength=count)
