"""Cutting the lines that recur across many documents, as the last part of `split`.

It follows dedup, or the lines of a page with many copies would count as boilerplate. It precedes the signals, so that
they describe the text that is published. Lines are counted by a shuffle, and a shard is sent only those of its group.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.recipe.added_signals import BOILERPLATE_LINES
from corpusmill.recipe.models import Boilerplate
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.runtime.shuffle import Partition, PartitionedFile, Shuffle, read_segments, write_partitioned
from corpusmill.stages.shared.entries import LanguageShard
from corpusmill.stages.shared.groups import ShardGroups, numbers
from corpusmill.stages.shared.language_shards import Written, write_language_shard
from corpusmill.stages.shared.side_files import text_batches
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder
from corpusmill.text.turns import TURNS


@step(version=3)
def line_counts(
    work: WorkFolder, key: str, shards: list[File], groups: ShardGroups, group: int, min_characters: int
) -> PartitionedFile:
    from corpusmill.text.boilerplate import Lines

    texts = (batch for file in shards for batch in text_batches(work.load_table(file, ["text"])))
    found = [Lines(batch, min_characters).once_for_each_text() for batch in texts]
    lines, documents = np.unique(np.concatenate(found), return_counts=True)
    table = pa.table({"line": lines, "documents": documents, "group": np.full(len(lines), group, np.int16)})
    return write_partitioned(work, key, table, (lines % groups.count).astype(np.int64), groups.count)


@step(version=3)
def line_totals(work: WorkFolder, key: str, counts: Partition, groups: ShardGroups, least: int) -> PartitionedFile:
    table = read_segments(work, counts)
    _, line = np.unique(numbers(table, "line"), return_inverse=True)
    common = table.filter(np.bincount(line, numbers(table, "documents"))[line] >= least)
    return write_partitioned(work, key, common.select(["line"]), numbers(common, "group"), groups.count)


@step(version=3)
def common_lines(work: WorkFolder, key: str, totals: Partition) -> File:
    return work.store_table(f"{key}.parquet", read_segments(work, totals).sort_by("line"))


@step(version=4)
def trimmed(
    work: WorkFolder, key: str, shard: LanguageShard, common: File, min_characters: int, entities: tuple[str, ...]
) -> Written:
    from corpusmill.text.boilerplate import Lines

    table, unwanted = work.load_table(shard.file), numbers(work.load_table(common), "line")
    cut = [Lines(texts, min_characters).without(unwanted, entities, shard.language) for texts in text_batches(table)]
    texts, lost = pa.chunked_array([texts for texts, _ in cut]), np.concatenate([lost for _, lost in cut])
    if TURNS in table.column_names:
        # A chat stays whole: a line that recurs there is a system prompt or a common answer.
        is_chat = np.asarray(table[TURNS].is_valid())
        texts, lost = pc.if_else(is_chat, table["text"], texts), np.where(is_chat, 0, lost)
    table = table.set_column(table.column_names.index("text"), "text", texts)
    table = table.append_column(BOILERPLATE_LINES, pa.array(lost))
    written = write_language_shard(work, key, shard.source_name, shard.language, table)
    return replace(written, shard=replace(written.shard, uncut=shard.file))


def remove(job: Job, shards: Sequence[LanguageShard], settings: Boilerplate) -> list[Written]:
    """A new shard for each."""
    groups, files = ShardGroups.of([shard.documents for shard in shards]), [shard.file for shard in shards]
    every, shortest = range(groups.count), settings.min_characters
    counts = Shuffle(job.compute("groups", [line_counts(files[groups.shards(g)], groups, g, shortest) for g in every]))
    adding = [line_totals(counts.partition(partition), groups, settings.min_documents) for partition in every]
    totals = Shuffle(job.compute("partitions", adding))
    common = job.compute("groups", [common_lines(totals.partition(group)) for group in every])
    entities = job.recipe.pii.entities if job.recipe.pii else ()
    pieces = [
        trimmed(shard, common[index // groups.shards_in_each], shortest, entities) for index, shard in enumerate(shards)
    ]
    return job.compute("trimmed shards", pieces)
