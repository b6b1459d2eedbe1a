"""The seeded shuffle of one language's documents, with their tokens.

The shards are drawn into blocks at random, and the documents of a block are dealt evenly over as many new shards. Range
reads therefore grow as shards x the size of a block, and not as shards squared.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import pyarrow as pa

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.runtime.shuffle import Partition, PartitionedFile, Shuffle, read_segments, write_partitioned
from corpusmill.stages.shared.entries import TokenFiles
from corpusmill.stages.shared.groups import numbers
from corpusmill.stages.shared.randomness import random_numbers
from corpusmill.stages.shared.token_files import IDS, MASK, read_tokens, write_tokens
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder

SHARDS_PER_BLOCK = 256
_ORDER = "\0order"


@dataclass(frozen=True)
class KeptShard:
    file: File
    documents: int
    token_files: TokenFiles | None
    tokens: int | None


@step(version=3)
def dealt(
    work: WorkFolder, key: str, shard: KeptShard, seeds: tuple[int, str, int], count: int, dtype: str
) -> PartitionedFile:
    assert shard.token_files
    table = work.load_table(shard.file)
    for name, column in read_tokens(work, shard.token_files, dtype).items():
        table = table.append_column(name, column)
    order = random_numbers(shard.documents, *seeds)
    return write_partitioned(
        work, key, table.append_column(_ORDER, pa.array(order)), (order % count).astype(np.int64), count
    )


@step(version=3)
def mixed(work: WorkFolder, key: str, partition: Partition, dtype: str) -> KeptShard:
    table = read_segments(work, partition)
    table = table.take(np.argsort(numbers(table, _ORDER), kind="stable"))
    file = work.store_table(
        f"{key}.parquet", table.drop_columns([name for name in (IDS, MASK, _ORDER) if name in table.column_names])
    )
    tokens = write_tokens(work, key, table, dtype)
    return KeptShard(file, len(table), tokens, tokens.ids.size // np.dtype(dtype).itemsize)


def shuffled(
    job: Job, languages: Mapping[str, Sequence[KeptShard]], seed: int, dtype: str
) -> dict[str, list[KeptShard]]:
    blocks = [
        (language, block.tolist())
        for language, shards in languages.items()
        for block in np.array_split(
            np.argsort(random_numbers(len(shards), seed, language), kind="stable"),
            ceil(len(shards) / SHARDS_PER_BLOCK),
        )
    ]
    deals = [
        dealt(languages[language][index], (seed, language, index), len(block), dtype)
        for language, block in blocks
        for index in block
    ]
    written = iter(job.compute("shards", deals))
    shuffles = [(language, Shuffle([next(written) for _ in block])) for language, block in blocks]
    partitions = [(language, one.partition(p)) for language, one in shuffles for p in range(len(one.written))]
    partitions = [(language, partition) for language, partition in partitions if partition.rows]
    results = job.compute("shuffled shards", [mixed(partition, dtype) for _, partition in partitions])
    found: dict[str, list[KeptShard]] = {language: [] for language in languages}
    for (language, _), result in zip(partitions, results, strict=True):
        found[language].append(result)
    return found
