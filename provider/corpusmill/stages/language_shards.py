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
    uncut: str | None = None
    """The same rows before boilerplate was cut from them."""


def write_language_shard(work: Folder, key: str, language: str, table: pa.Table, uncut: str | None = None) -> Result:
    work.write_table(f"{key}.parquet", table)
    shard = LanguageShard(language, f"{key}.parquet", len(table), table.nbytes, uncut)
    return {"documents": len(table), "shard": asdict(shard)}
