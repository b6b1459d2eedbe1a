"""Rewrites an ingested shard without its duplicates, as one file that is partitioned by language."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from corpusmill.formats.fields import conform
from corpusmill.recipe.languages import UNDETERMINED
from corpusmill.runtime.pieces import Result, step
from corpusmill.runtime.shuffle import (
    Segment,
    partitions_of,
    read_segment,
    stream_of,
)
from corpusmill.stages.partition.field_types import read_schema
from corpusmill.stages.shared.dropped import write_dropped
from corpusmill.stages.shared.duplicates import TWIN_COLUMNS
from corpusmill.stages.shared.entries import Drops, IngestedShard
from corpusmill.stages.shared.forgotten import FORGOTTEN
from corpusmill.stages.shared.groups import Numbers, numbers, numbers_in, row_of, shard_of
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder

_LISTED_CLUSTERS = 10
_ABOUT_A_DROP = ["id", "source_file", "source_position", "language", "document"]


@dataclass(frozen=True)
class Survivors:
    file: File
    contents: Segment
    """A table at the file's end, with each `language`, its `size`, and where it lies."""
    documents: int
    drops: Drops
    clusters: list[Result]


def _largest_clusters(survivors: pa.Table) -> list[Result]:
    named = survivors.select(["id", "source_file", "source_position", "language", "duplicate_count"])
    with_copies = named.filter(pc.field("duplicate_count") > 0)
    return list(with_copies.sort_by([("duplicate_count", "descending")]).slice(0, _LISTED_CLUSTERS).to_pylist())


def largest_of(results: Iterable[Survivors]) -> list[Result]:
    clusters = (cluster for result in results for cluster in result.clusters)
    return heapq.nlargest(_LISTED_CLUSTERS, clusters, key=lambda cluster: cluster["duplicate_count"])


@dataclass(frozen=True)
class Origin:
    """Where an ingested shard stands among the others."""

    index: int
    input: int | dict[str, int]
    """The number of the input that it is from, or if there are several, that of each file."""
    source_name: str
    first_shards: list[tuple[str, int]]
    """With `sources`, the index at which each starts."""


def _twins_in(twins: Numbers, first_shards: list[tuple[str, int]]) -> dict[str, int]:
    """A twin in an earlier data set is in no source."""
    sources = np.searchsorted([first for _, first in first_shards], shard_of(twins), "right")
    counts = np.bincount(sources, minlength=len(first_shards) + 1)[1:].tolist()
    return {name: count for (name, _), count in zip(first_shards, counts, strict=True) if count}


def _drop(
    work: WorkFolder, key: str, table: pa.Table, origin: Origin, pairs: pa.Table | None, forgotten: Numbers
) -> tuple[pa.Table, Drops]:
    """The duplicates, and the rows that were taken down, whether or not those are duplicates too."""
    gone, rows, twins_in = [], forgotten, {}
    if pairs is not None:
        own = pairs.filter(shard_of(numbers(pairs, "document")) == origin.index).sort_by("document")
        own = own.filter(~np.isin(row_of(numbers(own, "document")), forgotten))
        duplicates, twins = row_of(numbers(own, "document")), numbers(pairs, "twin")
        gone.append(table.select(_ABOUT_A_DROP).take(duplicates))
        for column in (*TWIN_COLUMNS, "stage", "reason"):
            gone[0] = gone[0].append_column(column, own[column])
        copies = np.bincount(row_of(twins[shard_of(twins) == origin.index]), minlength=len(table))
        table, rows = table.append_column("duplicate_count", pa.array(copies)), np.append(duplicates, forgotten)
        twins_in = _twins_in(numbers(own, "twin"), origin.first_shards)
    if len(forgotten):
        why = table.select(_ABOUT_A_DROP).take(forgotten).append_column("stage", pa.repeat("split", len(forgotten)))
        gone.append(why.append_column("reason", pa.repeat(FORGOTTEN, len(forgotten))))
    drops = write_dropped(work, key, pa.concat_tables(gone, promote_options="default"), origin.source_name)
    return table.take(np.delete(np.arange(len(table)), rows)), replace(drops, twins_in=twins_in)


def _input_numbers(files: pa.ChunkedArray, input: int | dict[str, int]) -> pa.Array | pa.ChunkedArray:
    if isinstance(input, int):
        return pa.repeat(input, len(files))
    return pa.array(input.values(), pa.int64()).take(pc.index_in(files, pa.array(input.keys(), pa.string())))


def _write_by_language(work: WorkFolder, key: str, table: pa.Table) -> tuple[File, Segment]:
    """A language's text comes after its other columns, so that a language that is not kept is read without it."""
    codes = table["language"].combine_chunks().dictionary_encode()
    partitions, count = codes.indices.to_numpy(), len(codes.dictionary)
    # Weighed as ingested shards are, with all their columns, so that short texts do not make for huge shards.
    texts = pc.binary_length(table["text"]).to_numpy()
    sizes = np.bincount(partitions, texts + (table.nbytes - texts.sum()) // max(len(table), 1), count)
    streams, contents, start = [], [], 0
    for code, size, batch in zip(
        codes.dictionary.to_pylist(),
        sizes,
        partitions_of(table.drop_columns("language"), partitions, count),
        strict=True,
    ):
        digest, length, row = xxhash.xxh3_64(), 0, {"language": code, "size": int(size), "start": start}
        for name, columns in (("without_text", batch.drop_columns("text")), ("with_text", batch.select(["text"]))):
            streams.append(stream := stream_of(columns))
            digest.update(stream)
            length += len(stream)
            row[name] = {"length": length, "checksum": digest.hexdigest()}
        contents.append(row | {"rows": len(batch)})
        start += length
    last = stream_of(pa.RecordBatch.from_pylist(contents))
    file = work.store(f"{key}.arrows", *streams, last)
    return file, Segment(file.name, file.size, start, len(last), xxhash.xxh3_64_intdigest(last), count)


def contents_of(work: WorkFolder, contents: Segment) -> list[Result]:
    """For `segment_of`: a row for each language in the file."""
    where = {"file": contents.file, "file_size": contents.file_size}
    return [row | where for row in read_segment(work, contents).to_pylist()]


def segment_of(row: Result, with_text: bool) -> Segment:
    span = row["with_text" if with_text else "without_text"]
    return Segment(row["file"], row["file_size"], row["start"], span["length"], int(span["checksum"], 16), row["rows"])


@step(version=9)
def survivors(
    work: WorkFolder,
    key: str,
    shard: IngestedShard,
    origin: Origin,
    fields: str,
    languages: File | None,
    duplicates: Segment | None,
    forgotten: File | None,
) -> Survivors:
    table, common = work.load_table(shard.file), read_schema(fields)
    table = table.append_column("input", _input_numbers(table["source_file"], origin.input))
    table = table.append_column("document", pa.array(numbers_in(origin.index, len(table))))
    side_tables = [work.load_table(file) for file in (shard.fields, languages) if file]
    for side in side_tables if languages else [*side_tables, pa.table({"language": [UNDETERMINED] * len(table)})]:
        for name in side.column_names:
            table = table.append_column(name, side[name])
    table = conform(table, pa.schema([*(field for field in table.schema if field.name not in common.names), *common]))
    drops = Drops()
    if duplicates or forgotten:
        rows = numbers(work.load_table(forgotten), "row") if forgotten else np.empty(0, np.int64)
        table, drops = _drop(work, key, table, origin, duplicates and read_segment(work, duplicates), rows)
    clusters = _largest_clusters(table) if duplicates else []
    return Survivors(*_write_by_language(work, key, table), len(table), drops, clusters)
