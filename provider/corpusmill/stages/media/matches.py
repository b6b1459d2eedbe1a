"""Brings each twin's thumbnails to the group of the later record, which compares them with its own."""

import numpy as np
import pyarrow as pa

from corpusmill.media.thumbnails import thumbnails_in
from corpusmill.runtime.pieces import step
from corpusmill.runtime.shuffle import Partition, PartitionedFile, read_segment, read_segments, write_partitioned
from corpusmill.stages.shared.close_pairs import write_close_pairs
from corpusmill.stages.shared.groups import Numbers, ShardGroups, numbers, row_of, shard_of
from corpusmill.stages.shared.media_records import MEDIA_DIGEST, THUMBNAILS
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder

_PAIRS = pa.schema({"document": pa.int64(), "twin": pa.int64(), "id": pa.string()})


def _rows(work: WorkFolder, files: dict[int, File], documents: Numbers, columns: list[str]) -> pa.Table:
    """Of sorted documents, of which there is at least one."""
    shards, starts = np.unique(shard_of(documents), return_index=True)
    return pa.concat_tables(
        work.load_table(files[shard], columns).take(row_of(own))
        for shard, own in zip(shards.tolist(), np.split(documents, starts[1:]), strict=True)
    )


@step(version=1)
def media_twins(
    work: WorkFolder,
    key: str,
    groups: ShardGroups,
    candidates: Partition,
    media: list[tuple[int, File]],
    keys: list[tuple[int, File]],
) -> PartitionedFile:
    """A twin goes to each group once, with the list of that group's `documents` that it may be the twin of."""
    pairs = read_segments(work, candidates)
    pairs = pairs.append_column("group", pa.array(groups.holding(numbers(pairs, "document"))))
    sent = pairs.group_by(["twin", "group"], use_threads=False).aggregate([("document", "list")])
    sent = sent.rename_columns({"document_list": "documents"}).sort_by("twin")
    for files, columns in ((keys, ["id"]), (media, [MEDIA_DIGEST, THUMBNAILS])):
        about = _rows(work, dict(files), numbers(sent, "twin"), columns)
        for name in columns:
            sent = sent.append_column(name, about[name])
    return write_partitioned(work, key, sent.drop_columns("group"), numbers(sent, "group"), groups.count)


@step(version=1)
def media_matches(
    work: WorkFolder, key: str, twins: Partition, media: list[tuple[int, File]], limit: float, groups: ShardGroups
) -> PartitionedFile:
    """It holds its own group's thumbnails, and those that one other group has sent."""
    from corpusmill.media.distances import are_copies

    own = {shard: work.load_table(file, [MEDIA_DIGEST, THUMBNAILS]) for shard, file in media}
    found = []
    for segment in (segment for segment in twins if segment.rows):
        for batch in read_segment(work, segment).to_batches(256):
            for twin in batch.to_pylist():
                for document in twin["documents"]:
                    digest, stored = (column[document & 0xFFFFFFFF].as_py() for column in own[document >> 32].columns)
                    if digest == twin[MEDIA_DIGEST] or (
                        limit and are_copies(thumbnails_in(stored), thumbnails_in(twin[THUMBNAILS]), limit)
                    ):
                        found.append({"document": document, "twin": twin["twin"], "id": twin["id"]})
    return write_close_pairs(work, key, pa.Table.from_pylist(found, _PAIRS), groups)
