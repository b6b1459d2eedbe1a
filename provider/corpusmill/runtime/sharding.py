"""How large shards are, and which small files share one. Both depend on the input alone."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import xxhash

MIB = 1 << 20
OVERSIZE = 1.25
"""How far above the shard size a file or a last shard may be before it is split."""
# Up to this many files, each is ingested by itself, and one more disturbs none of them.
_UNPACKED_FILES = 16
_SHARD_SIZES = ((256 * MIB, 8 * MIB), (32 << 30, 32 * MIB), (256 << 30, 64 * MIB))


def shard_size(input_bytes: int) -> int:
    """In coarse steps, so that a growing input seldom changes it.

    A worker's memory follows the shard, so the largest are only for inputs that would otherwise have too many.
    """
    return next((size for below, size in _SHARD_SIZES if input_bytes < below), 128 * MIB)


def pack(names: Sequence[str], sizes: Sequence[int], target: int) -> list[range]:
    """Ranges of consecutive files, none over `target` unless it is a single file.

    A range that is too large is cut before the file whose name hashes lowest. Unlike filling one pack after
    another, this leaves all cuts away from an added file where they were.
    """
    if len(names) <= _UNPACKED_FILES:
        return [range(index, index + 1) for index in range(len(names))]
    hashes = np.array([xxhash.xxh3_64_intdigest(name.encode()) for name in names], np.uint64)
    ends = np.cumsum([0, *sizes])
    packs, pending = [], [range(len(names))]
    while pending:
        files = pending.pop()
        if len(files) == 1 or ends[files.stop] - ends[files.start] <= target:
            packs.append(files)
        else:
            cut = files.start + 1 + int(hashes[files.start + 1 : files.stop].argmin())
            pending += [range(cut, files.stop), range(files.start, cut)]
    return packs


def even_ranges(sizes: Sequence[int], target: float) -> list[range]:
    """Consecutive items in as few ranges of at most about `target` as hold them, of sizes as even as they allow."""
    weights = np.maximum(np.array(sizes, np.float64), 1)
    owners = (np.cumsum(weights) - weights / 2) * np.ceil(weights.sum() / target) // weights.sum()
    ranges, start = [], 0
    for _, items in groupby(owners):
        ranges.append(range(start, start := start + len(list(items))))
    return ranges
