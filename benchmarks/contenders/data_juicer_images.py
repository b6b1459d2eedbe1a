"""Data-Juicer's image deduplicator with its default, pHash, without its executor."""

from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from data_juicer.ops.deduplicator import ImageDeduplicator
from datasets import Dataset

from benchmarks.contenders.protocol import Work, serve


def images(folder: Path, output: Path) -> Work:
    operator, ids, paths = ImageDeduplicator(), [], []
    # It takes paths. The files are written before the clock starts, and it writes nothing.
    for number, row in enumerate(pq.read_table(sorted(folder.glob("*.parquet"))).to_pylist()):
        (file := output / str(number)).write_bytes(row["image"])
        ids.append(row["id"])
        paths.append([str(file)])

    def work() -> Any:
        kept, _ = operator.process(Dataset.from_dict({"id": ids, "images": paths}).map(operator.compute_hash))
        return lambda: dict.fromkeys(set(ids) - set(kept["id"]))

    return work


if __name__ == "__main__":
    serve(images)
