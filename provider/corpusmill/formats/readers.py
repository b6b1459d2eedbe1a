"""Which reader takes a file, by its suffix."""

import re

from corpusmill.formats import jsonl, parquet
from corpusmill.formats.records import Reader

SUPPORTED = ".parquet, or .jsonl, .ndjson or .json (plain, .gz or .zst)"

_READERS = {r"\.(parquet|pq)$": parquet.READER, r"\.(jsonl|ndjson|json)(\.(gz|zst|zstd))?$": jsonl.READER}


def reader_for(name: str) -> Reader | None:
    return next((reader for suffix, reader in _READERS.items() if re.search(suffix, name.lower())), None)
