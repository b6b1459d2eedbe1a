"""fuzzy_dedup: MinHash and LSH, as partitioned shuffles.

Buckets only say which documents could matter to each other. Each connected component then goes to one task, which
walks it in the input's order and compares signatures. The result is that of one pass over the whole corpus.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result, step
from corpusmill.runtime.shuffle import (
    Partition,
    PartitionedFile,
    Shuffle,
    hash_ranges,
    read_segment,
    read_segments,
    write_partitioned,
)
from corpusmill.stages.dedup.components import connect, read_edges, write_stars
from corpusmill.stages.dedup.earlier import earlier_indexes, matching_documents
from corpusmill.stages.shared.duplicates import (
    duplicates_so_far,
    duplicates_table,
    joined_duplicates,
    with_dataset,
    write_pairs,
)
from corpusmill.stages.shared.entries import Duplicates, Ingested, IngestedShard, shards_of
from corpusmill.stages.shared.groups import ShardGroups, numbers, row_of
from corpusmill.stages.shared.indexes import Index
from corpusmill.stages.shared.signatures import signature_matrix, signatures
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder

ROWS_PER_WALK = 100_000
_MEMBERS = ["signature", "document", "id", "dataset"]


@step(version=4)
def fuzzy_bands(
    work: WorkFolder,
    key: str,
    groups: ShardGroups,
    group: int,
    signed: list[File],
    known: Partition | None,
    threshold: float,
) -> PartitionedFile:
    """The bucket of each band. Documents that are `known` to be duplicates are left out."""
    from corpusmill.text.lsh import band_keys
    from corpusmill.text.minhash import UNSIGNED

    copies = numbers(read_segments(work, known), "document") if known else np.empty(0, np.int64)
    tables = []
    for table in groups.read(work, group, signed, ["signature"]):
        documents, matrix = numbers(table, "document"), signature_matrix(table)
        wanted = (matrix != UNSIGNED).any(axis=1) & ~np.isin(documents, copies)
        keys = band_keys(matrix[wanted], threshold)
        tables.append(pa.table({"hash": keys.ravel(), "document": documents[wanted].repeat(keys.shape[1])}))
    bands = pa.concat_tables(tables).combine_chunks()
    del tables
    return write_partitioned(work, key, bands, hash_ranges(numbers(bands, "hash"), groups.count), groups.count)


@step(version=4)
def fuzzy_buckets(work: WorkFolder, key: str, groups: ShardGroups, bands: Partition) -> PartitionedFile:
    """At most one edge for each document, however many buckets it shares and however full they are."""
    from corpusmill.text.lsh import bucket_components

    table = read_segments(work, bands).combine_chunks()
    return write_stars(work, key, *bucket_components(numbers(table, "hash"), numbers(table, "document")), groups)


@step(version=4)
def fuzzy_members(
    work: WorkFolder, key: str, groups: ShardGroups, group: int, stars: Partition, named: list[File], signed: list[File]
) -> PartitionedFile:
    """Sends each candidate's signature to the partition of its component."""
    points, centres = read_edges(work, stars)
    members, first = np.unique(np.concatenate([points, centres]), return_index=True)
    own = groups.holding(members) == group
    members, component = members[own], np.concatenate([centres, centres])[first][own]
    tables = []
    for names, file in zip(groups.read(work, group, named, ["id", "dataset"]), signed, strict=True):
        documents = numbers(names, "document")
        wanted = members[np.searchsorted(members, documents[0]) : np.searchsorted(members, documents[-1], "right")]
        table = with_dataset(names).append_column("signature", work.load_table(file, ["signature"])["signature"])
        tables.append(table.select(_MEMBERS).take(row_of(wanted)))
    partitions = (component + (component >> 32)) % groups.count
    return write_partitioned(work, key, pa.concat_tables(tables), partitions, groups.count)


@step(version=4)
def fuzzy_matches(
    work: WorkFolder, key: str, groups: ShardGroups, members: Partition, threshold: float, folds: bool
) -> PartitionedFile:
    """The segments come in the input's order, and only survivors are kept, so a million copies cost no memory."""
    from corpusmill.text.lsh import find_twins

    segments = [segment for segment in members if segment.rows] or list(members)[:1]
    found, held, survivors = [], [], 0
    for segment in segments:
        held.append(read_segment(work, segment))
        # Survivors are walked again each time, so wait for as many new rows to keep the total linear.
        if segment is segments[-1] or sum(map(len, held)) >= 2 * survivors + ROWS_PER_WALK:
            table = pa.concat_tables(held)
            documents = numbers(table, "document")
            earlier = int(np.searchsorted(documents, 0))
            twins = find_twins(signature_matrix(table), threshold, earlier, only_settled=not folds)
            dropped = twins >= 0
            about_twins = table.drop_columns("signature").take(twins[dropped])
            found.append(duplicates_table(documents[dropped], about_twins, "fuzzy_dedup", "near_duplicate"))
            held = [table.filter(~dropped & (folds | (documents < 0)))]
            survivors = len(held[0])
    return write_pairs(work, key, pa.concat_tables(found), groups)


def _compare(
    job: Job, shards: list[IngestedShard], indexes: list[Index], known: Shuffle, threshold: float, folds: bool
) -> tuple[Shuffle, int]:
    """With one kind of signature. Returns all duplicates, with those `known` before, and the number of new ones."""
    groups = ShardGroups.of([shard.documents for shard in shards])
    own = range(groups.count)
    signed = [side.file for side in job.compute("shards", [signatures(shard, folds) for shard in shards])]
    banding = [
        fuzzy_bands(groups, group, signed[groups.shards(group)], known.partition(group) if known else None, threshold)
        for group in own
    ]
    own_bands = job.compute("bands", banding)

    files = matching_documents(job, indexes, Shuffle(own_bands), threshold)
    earlier, every = dict(enumerate(files, -len(files))), replace(groups, earlier=len(files))
    banding = [fuzzy_bands(groups, group, [file], None, threshold) for group, file in earlier.items()]
    bands = Shuffle([*job.compute("earlier bands", banding), *own_bands])
    edges = job.compute("buckets", [fuzzy_buckets(every, bands.partition(partition)) for partition in own])
    stars = connect(job, every, Shuffle(edges))

    tables = {group: ([file], [file]) for group, file in earlier.items()} | {
        group: ([shard.keys for shard in shards[groups.shards(group)]], signed[groups.shards(group)]) for group in own
    }
    pieces = [fuzzy_members(groups, group, stars.partition(p), *tables[group]) for p, group in enumerate(tables)]
    members = Shuffle(job.compute("groups", pieces))
    new = Shuffle(
        job.compute("partitions", [fuzzy_matches(groups, members.partition(p), threshold, folds) for p in own])
    )
    return joined_duplicates(job, groups, known, new), new.rows


def run(job: Job) -> Result:
    """An index of `shingles_version` 1 has no text to sign again, so it gets a pass of its own, with its shingles."""
    assert job.recipe.dedup and job.recipe.dedup.fuzzy
    shards, indexes, found, dropped = shards_of(job.read(Ingested)), earlier_indexes(job), duplicates_so_far(job), 0
    for folds in sorted({True, *(index.folds for index in indexes)}):
        alike = [index for index in indexes if index.folds == folds]
        found, more = _compare(job, shards, alike, found, job.recipe.dedup.fuzzy.threshold, folds)
        dropped += more
    job.add(Duplicates, list(map(Duplicates, found.written)))
    return {"dropped": dropped}
