"""Where in the mix each copy of a document stands, as a position from 0 to 1.

A document with n copies has one in each n-th of the mix. Positions are first random, and are then stretched so that
each source's tokens lie evenly along them. So every stretch of the mix has the weights' shares, and not just the whole.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpusmill.runtime.pieces import step
from corpusmill.runtime.selection import read_keys
from corpusmill.stages.mix.drawing import Draw
from corpusmill.stages.shared.entries import TokenFiles
from corpusmill.stages.shared.groups import Numbers
from corpusmill.stages.shared.randomness import random_fractions
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder

_CELLS = 2048


@dataclass(frozen=True)
class MixShard:
    source_name: str
    documents: File
    tokens: TokenFiles
    keys: File
    seeds: tuple[int, str, int]


@dataclass(frozen=True)
class Tally:
    documents: int
    tokens_by_cell: list[int]


def random_positions(shard: MixShard, copies: Numbers, copy: int) -> tuple[Numbers, Numbers]:
    """The rows that have such a copy, and its position.

    A document keeps about the same place in each pass, so two of its copies are at least half a pass apart.
    """
    rows = np.flatnonzero(copies > copy)
    moved = random_fractions(len(copies), *shard.seeds) + (random_fractions(len(copies), *shard.seeds, copy) - 0.5) / 2
    # Folding at both ends keeps the positions uniform.
    within = 1 - np.abs(1 - np.abs(moved))
    return rows, (copy + within[rows]) / copies[rows]


@step(version=1)
def mix_tally(work: WorkFolder, key: str, shards: list[MixShard], draw: Draw) -> Tally:
    documents, cells = 0, np.zeros(_CELLS, np.int64)
    for shard in shards:
        keys, lengths = read_keys(work, shard.keys)
        copies = draw.copies(keys)
        documents += int(copies.sum())
        for copy in range(copies.max()):
            rows, positions = random_positions(shard, copies, copy)
            np.add.at(cells, np.minimum(positions * _CELLS, _CELLS - 1).astype(np.int64), lengths[rows])
    return Tally(documents, cells.tolist())


@step(version=1)
def mix_spacing(work: WorkFolder, key: str, tokens_by_cell: list[int]) -> File:
    """The share of a source's tokens that comes before each cell."""
    before = np.append(0, np.cumsum(tokens_by_cell))
    return work.store_table(f"{key}.parquet", pa.table({"before": before / before[-1]}))


def stretched(work: WorkFolder, spacing: File, positions: Numbers) -> Numbers:
    before = work.load_table(spacing)["before"].to_numpy()
    return np.asarray(np.interp(positions * _CELLS, np.arange(_CELLS + 1), before))
