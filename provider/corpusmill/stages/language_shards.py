"""The shards that `split` makes, on which all later stages work."""

from dataclasses import asdict, dataclass

import pyarrow as pa

from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result


@dataclass(frozen=True)
class LanguageShard:
    language: str
    file: str
    documents: int
    size: int


def write_shard(work: Folder, key: str, language: str, table: pa.Table) -> Result:
    work.write_table(f"{key}.parquet", table)
    shard = LanguageShard(language, f"{key}.parquet", len(table), table.nbytes)
    return {"documents": len(table), "shard": asdict(shard)}
