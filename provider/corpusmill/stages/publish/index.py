"""The dedup index of a data set: the ids, digests and signatures of its kept documents, as they were ingested."""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from corpusmill.formats import index as index_format
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result, fingerprint, step
from corpusmill.stages.publish.placing import Copy, Files, Text
from corpusmill.stages.shared.entries import IngestedShard, Kept
from corpusmill.stages.shared.groups import ShardGroups, numbers, shard_of
from corpusmill.stages.shared.index_files import BuiltFile, store_index_file
from corpusmill.stages.shared.lookup import build_lookups, table_name
from corpusmill.stages.shared.signatures import signatures
from corpusmill.store.folder import FORMAT_VERSION, File, concurrently
from corpusmill.store.work import WorkFolder

# A later run fetches the row group of each document that it has to compare with.
DOCUMENTS_PER_ROW_GROUP = 64


@dataclass(frozen=True)
class IndexParts:
    parts: list[tuple[BuiltFile, int]]
    """Each with its number of documents."""
    documents: int
    checksum: str


@step(version=4)
def index(work: WorkFolder, key: str, first: int, keys: list[File], signed: list[File], kept: list[File]) -> IndexParts:
    """A file for each shard that has kept documents. `first` is the number of the first shard."""
    wanted = np.sort(np.concatenate(concurrently(lambda file: numbers(work.load_table(file), "document"), kept)))
    parts, checksum = [], 0
    for number, (keys_file, signature_file) in enumerate(zip(keys, signed, strict=True), first):
        start, stop = np.searchsorted(wanted, [number << 32, (number + 1) << 32])
        if start < stop:
            table = work.load_table(keys_file, ["id", "digest"])
            table = table.append_column("signature", work.load_table(signature_file)["signature"])
            table = table.take(wanted[start:stop] - (number << 32))
            options = {"row_group_size": DOCUMENTS_PER_ROW_GROUP, "use_dictionary": False, "write_statistics": False}
            parts.append((store_index_file(work, f"{key}.{number}.parquet", table, **options), len(table)))
            checksum += sum(map(int.from_bytes, table["digest"].to_pylist()))
    return IndexParts(parts, sum(documents for _, documents in parts), f"{checksum:x}")


def _build(job: Job, shards: Sequence[IngestedShard], filtered: Sequence[Kept]) -> list[IndexParts]:
    keys = [shard.keys for shard in shards]
    signed = [side.file for side in job.compute("signatures", [signatures(shard, True) for shard in shards])]
    kept = [entry.numbers for entry in filtered if entry.numbers]
    spans = shard_of(np.array([entry.span for entry in filtered if entry.numbers], np.int64).reshape(-1, 2))
    groups, pieces = ShardGroups.of([shard.documents for shard in shards]), []
    for own in map(groups.shards, range(groups.count)):
        if overlapping := np.flatnonzero((spans[:, 0] < own.stop) & (spans[:, 1] >= own.start)).tolist():
            pieces.append(index(own.start, keys[own], signed[own], [kept[number] for number in overlapping]))
    return job.compute("index groups", pieces)


def _lookup_files(job: Job, parts: dict[BuiltFile, int]) -> dict[str, dict[str, BuiltFile]]:
    """Only for a set that is one of a series. A run against any other makes these tables in its own work folder."""
    dedup = job.recipe.dedup
    if not (dedup and (dedup.against or dedup.incremental)):
        return {}
    tables = {}
    for threshold in [*([None] if dedup.exact else []), *([dedup.fuzzy.threshold] if dedup.fuzzy else [])]:
        [files], name = build_lookups(job, [dict(parts.items())], threshold), table_name(threshold)
        tables[name] = {f"{index_format.FOLDER}/_{name}/part-{n:06}.parquet": file for n, file in enumerate(files)}
    return tables


def index_files(job: Job, shards: Sequence[IngestedShard], filtered: Sequence[Kept]) -> Files:
    results = _build(job, shards, filtered)
    parts = dict(part for result in results for part in result.parts)
    files = {f"{index_format.FOLDER}/part-{number:06}.parquet": file for number, file in enumerate(parts)}
    manifest: Result = {
        "format_version": FORMAT_VERSION,
        "settings": index_format.SETTINGS,
        # A sum, so that it does not depend on how the documents fall into files.
        "checksum": fingerprint(sum(int(result.checksum, 16) for result in results)),
        "files": dict(zip(files, parts.values(), strict=True)),
    }
    for name, table in _lookup_files(job, parts).items():
        manifest.setdefault("lookups", {})[name] = list(table)
        files |= table
    manifest["footers"] = {name: astuple(built.footer) for name, built in files.items()}
    copies: Files = {name: Copy(built.file) for name, built in files.items()}
    return copies | {index_format.MANIFEST: Text(json.dumps(manifest, indent=2) + "\n")}
