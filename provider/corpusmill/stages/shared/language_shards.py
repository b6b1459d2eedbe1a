"""Writing the shards on which all later stages work."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpusmill.runtime.row_cache import sample_of
from corpusmill.runtime.row_keys import row_keys
from corpusmill.stages.shared.entries import LanguageShard
from corpusmill.stages.shared.side_files import ends_of
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Written:
    shard: LanguageShard
    documents: int
    sample: str


def write_language_shard(work: WorkFolder, key: str, source_name: str, language: str, table: pa.Table) -> Written:
    file = work.store_shard(f"{key}.parquet", table)
    hashes = np.frombuffer(row_keys(table.select(["text"])).buffers()[1], "<u4", 4 * len(table))[::4]
    return Written(
        LanguageShard(file, len(table), *ends_of(table), language, table.nbytes, source_name=source_name),
        len(table),
        sample_of(hashes),
    )
