"""Data-Juicer's MinHash operator, without its executor."""

from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from data_juicer.ops.deduplicator import DocumentMinhashDeduplicator
from datasets import Dataset

from benchmarks.contenders.protocol import Work, serve


def fuzzy(folder: Path, output: Path) -> Work:
    operator = DocumentMinhashDeduplicator(num_permutations=112, num_bands=14, num_rows_per_band=8)

    def work() -> Any:
        documents = Dataset(pq.read_table(sorted(folder.glob("*.parquet")), columns=["id", "text"]))
        kept, _ = operator.process(documents.map(operator.compute_hash))
        return lambda: dict.fromkeys(set(documents["id"]) - set(kept["id"]))

    return work


if __name__ == "__main__":
    serve(fuzzy)
