"""exact_dedup: of the documents whose texts have the same 128-bit hash, the first survives."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result, step
from corpusmill.runtime.shuffle import (
    Partition,
    PartitionedFile,
    Shuffle,
    hash_ranges,
    read_segments,
    write_partitioned,
)
from corpusmill.stages.dedup.earlier import earlier_indexes, matching_documents
from corpusmill.stages.shared.duplicates import EXACT_DUPLICATE, duplicates_table, with_dataset, write_pairs
from corpusmill.stages.shared.entries import Duplicates, Ingested, shards_of
from corpusmill.stages.shared.groups import ShardGroups, numbers
from corpusmill.stages.shared.media_records import HAS_MEDIA, has_media
from corpusmill.stages.shared.signatures import NO_DIGEST, digest_halves
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder


@step(version=5)
def exact_hashes(work: WorkFolder, key: str, groups: ShardGroups, group: int, files: list[File]) -> PartitionedFile:
    table = pa.concat_tables(groups.read(work, group, files), promote_options="default")
    table = with_dataset(table.filter(pc.not_equal(table["digest"], pa.scalar(NO_DIGEST, table["digest"].type))))
    high, low = digest_halves(table).T
    table = table.select(["id", "dataset", "document"]).append_column(HAS_MEDIA, pa.array(has_media(table)))
    table = table.append_column("hash", pa.array(high))
    table = table.append_column("rest_of_hash", pa.array(low))
    return write_partitioned(work, key, table, hash_ranges(high, groups.count), groups.count)


@step(version=4)
def exact_matches(work: WorkFolder, key: str, groups: ShardGroups, hashes: Partition) -> PartitionedFile:
    order = "hash", "rest_of_hash", "document"
    table = read_segments(work, hashes).sort_by([(column, "ascending") for column in order])
    high, low, documents = (numbers(table, column) for column in order)
    repeats = np.zeros(len(table), np.bool_)
    repeats[1:] = (high[1:] == high[:-1]) & (low[1:] == low[:-1])
    firsts = np.maximum.accumulate(np.where(repeats, 0, np.arange(len(table))))
    # Pictures and clips are compared here only with those of earlier data sets. They have stages of their own.
    dropped = repeats & (documents >= 0) & ~(has_media(table) & (documents[firsts] >= 0))
    firsts = firsts[dropped]
    found = duplicates_table(documents[dropped], table.take(firsts), "exact_dedup", EXACT_DUPLICATE)
    return write_pairs(work, key, found, groups)


def run(job: Job) -> Result:
    shards = shards_of(job.read(Ingested))
    groups, keys = ShardGroups.of([shard.documents for shard in shards]), [shard.keys for shard in shards]
    every = range(groups.count)
    own = job.compute("hash groups", [exact_hashes(groups, group, keys[groups.shards(group)]) for group in every])
    earlier = matching_documents(job, earlier_indexes(job), Shuffle(own), None)
    pieces = [exact_hashes(groups, group, [file]) for group, file in enumerate(earlier, -len(earlier))]
    hashes = Shuffle([*job.compute("earlier hashes", pieces), *own])
    matches = job.compute("partitions", [exact_matches(groups, hashes.partition(partition)) for partition in every])
    job.add(Duplicates, list(map(Duplicates, matches)))
    return {"dropped": Shuffle(matches).rows}
