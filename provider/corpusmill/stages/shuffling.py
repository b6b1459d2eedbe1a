"""The seeded shuffle of one language's documents, with their tokens.

The shards are drawn into blocks at random, and the documents of a block are dealt evenly over as many new shards. Range
reads therefore grow as shards x the size of a block, and not as shards squared.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from corpusmill.stages.duplicates import files_of, numbers
from corpusmill.stages.job import Job
from corpusmill.stages.tokenize import read_tokens, write_tokens
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result, step
from corpusmill.store.shuffle import read_partition, write_partitioned

SHARDS_PER_BLOCK = 256
_TOKENS, _LOT = "\0tokens", "\0lot"


@dataclass(frozen=True)
class KeptShard:
    file: str
    documents: int
    token_stem: str | None
    tokens: int | None


def _lots(count: int, *seeds: object) -> NDArray[Any]:
    """NumPy promises this stream in every version, which it does not for its shuffles."""
    return np.random.PCG64(xxhash.xxh3_128_intdigest(repr(seeds).encode())).random_raw(count)


@step(version=1)
def dealt(work: Folder, key: str, shard: KeptShard, seeds: tuple[int, str, int], count: int, dtype: str) -> Result:
    table, lots = work.read_table(shard.file), _lots(shard.documents, *seeds)
    assert shard.token_stem
    table = table.append_column(_TOKENS, read_tokens(work, shard.token_stem, dtype)).append_column(_LOT, pa.array(lots))
    write_partitioned(work, f"{key}.arrow", table, (lots % count).astype(np.int64), count)
    return {"file": f"{key}.arrow", "documents": len(table)}


@step(version=1)
def mixed(work: Folder, key: str, partition: int, files: list[str], dtype: str) -> Result:
    table = read_partition(work, files, partition)
    table = table.take(np.argsort(numbers(table, _LOT), kind="stable"))
    tokens = table[_TOKENS].combine_chunks()
    ids = tokens.flatten().to_numpy()
    if len(table):
        work.write_table(f"{key}.parquet", table.drop_columns([_TOKENS, _LOT]))
        write_tokens(work, key, [ids], tokens.value_lengths().to_numpy(), dtype)
    return {"file": f"{key}.parquet", "documents": len(table), "token_stem": key, "tokens": len(ids)}


def shuffled(
    job: Job, languages: Mapping[str, Sequence[KeptShard]], seed: int, dtype: str
) -> dict[str, list[KeptShard]]:
    blocks = [
        (language, block.tolist())
        for language, shards in languages.items()
        for block in np.array_split(
            np.argsort(_lots(len(shards), seed, language), kind="stable"), ceil(len(shards) / SHARDS_PER_BLOCK)
        )
    ]
    deals = [
        dealt(languages[language][index], (seed, language, index), len(block), dtype)
        for language, block in blocks
        for index in block
    ]
    files = iter(files_of(job.compute("shards", deals)))
    owners, pieces = [], []
    for language, block in blocks:
        own = [next(files) for _ in block]
        owners += [language] * len(own)
        pieces += [mixed(partition, own, dtype) for partition in range(len(own))]
    found: dict[str, list[KeptShard]] = {language: [] for language in languages}
    for language, result in zip(owners, job.compute("shuffled shards", pieces), strict=True):
        if result["documents"]:
            found[language].append(KeptShard(**result))
    return found
