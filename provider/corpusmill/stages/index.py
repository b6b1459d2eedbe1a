"""The dedup index of a data set: the ids, digests and signatures of its kept documents, as they were ingested."""

from collections.abc import Sequence

import numpy as np

from corpusmill.stages.duplicates import Groups, files_of, numbers, shard_of
from corpusmill.stages.fuzzy_dedup import signatures
from corpusmill.stages.ingested_shards import Shard
from corpusmill.stages.job import Job
from corpusmill.store.folder import Folder, concurrently
from corpusmill.store.pieces import Result, fingerprint, step


@step(version=2)
def index(work: Folder, key: str, first: int, shards: list[str], signed: list[str], kept_files: list[str]) -> Result:
    """A file for each shard that has kept documents. `first` is the number of the first shard."""
    kept = np.sort(np.concatenate(concurrently(lambda file: numbers(work.read_table(file), "document"), kept_files)))
    files, checksum = {}, 0
    for number, (shard, signature_file) in enumerate(zip(shards, signed, strict=True), first):
        start, stop = np.searchsorted(kept, [number << 32, (number + 1) << 32])
        if start < stop:
            table = work.read_table(shard, ["id", "digest"])
            table = table.append_column("signature", work.read_table(signature_file)["signature"])
            table = table.take(kept[start:stop] - (number << 32))
            work.write_table(f"{key}.{number}.parquet", table)
            checksum += sum(map(int.from_bytes, table["digest"].to_pylist()))
            files[f"{key}.{number}.parquet"] = int(stop - start)
    return {"files": files, "documents": sum(files.values()), "checksum": f"{checksum:x}"}


def build(job: Job, shards: Sequence[Shard], first: int, filtered: Sequence[Result]) -> tuple[dict[str, int], str]:
    """The index's files in the work folder, each with its number of documents, and a checksum of the texts."""
    files = [shard.file for shard in shards]
    signed = files_of(job.compute("signatures", [signatures(file, True) for file in files]))
    kept = [result for result in filtered if result["kept"]]
    spans = shard_of(np.array([result["span"] for result in kept], np.int64).reshape(-1, 2)) - first
    groups, pieces = Groups.of(shards), []
    for own in map(groups.shards, range(groups.count)):
        if overlapping := np.flatnonzero((spans[:, 0] < own.stop) & (spans[:, 1] >= own.start)).tolist():
            pieces.append(
                index(first + own.start, files[own], signed[own], [kept[i]["kept_file"] for i in overlapping])
            )
    results = job.compute("index groups", pieces)
    # A sum, so that it does not depend on how the documents fall into files.
    checksum = fingerprint(sum(int(result["checksum"], 16) for result in results))
    return {file: count for result in results for file, count in result["files"].items()}, checksum
