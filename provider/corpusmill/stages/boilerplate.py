"""Cutting the lines that recur across many documents, as the last part of `split`.

It follows dedup, or the lines of a page with many copies would count as boilerplate. It precedes the signals, so that
they describe the text that is published. Lines are counted by a shuffle, and a shard is sent only those of its group.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from corpusmill.recipe.added_signals import BOILERPLATE_LINES
from corpusmill.recipe.models import Boilerplate
from corpusmill.stages.duplicates import Groups, Numbers, files_of, numbers
from corpusmill.stages.job import Job
from corpusmill.stages.language_shards import LanguageShard, write_language_shard
from corpusmill.stages.side_files import text_batches
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result, step
from corpusmill.store.shuffle import read_partition, write_partitioned
from corpusmill.text.arrays import batches

VERSION = 2


@step(VERSION)
def line_counts(work: Folder, key: str, shards: list[str], groups: Groups, group: int, min_characters: int) -> Result:
    from corpusmill.text.boilerplate import Lines

    found = [Lines(texts, min_characters).once_for_each_text() for one in shards for texts in text_batches(work, one)]
    lines, documents = np.unique(np.concatenate(found), return_counts=True)
    table = pa.table({"line": lines, "documents": documents, "group": np.full(len(lines), group, np.int16)})
    write_partitioned(work, f"{key}.arrow", table, (lines % groups.count).astype(np.int64), groups.count)
    return {"file": f"{key}.arrow"}


@step(VERSION)
def line_totals(work: Folder, key: str, counts: list[str], groups: Groups, partition: int, least: int) -> Result:
    table = read_partition(work, counts, partition)
    _, line = np.unique(numbers(table, "line"), return_inverse=True)
    common = table.filter(np.bincount(line, numbers(table, "documents"))[line] >= least)
    write_partitioned(work, f"{key}.arrow", common.select(["line"]), numbers(common, "group"), groups.count)
    return {"file": f"{key}.arrow"}


@step(VERSION)
def common_lines(work: Folder, key: str, totals: list[str], group: int) -> Result:
    work.write_table(f"{key}.parquet", read_partition(work, totals, group).sort_by("line"))
    return {"file": f"{key}.parquet"}


@step(VERSION)
def trimmed(work: Folder, key: str, shard: LanguageShard, common: str, min_characters: int) -> Result:
    from corpusmill.text.boilerplate import Lines

    table, unwanted = work.read_table(shard.file), numbers(work.read_table(common), "line")
    cut: list[tuple[pa.Array, Numbers]] = [
        Lines(texts, min_characters).without(unwanted) for chunk in table["text"].chunks for texts in batches(chunk)
    ]
    table = table.set_column(table.column_names.index("text"), "text", pa.chunked_array([texts for texts, _ in cut]))
    table = table.append_column(BOILERPLATE_LINES, pa.array(np.concatenate([lost for _, lost in cut])))
    return write_language_shard(work, key, shard.language, table, shard.file)


def remove(job: Job, shards: Sequence[LanguageShard], settings: Boilerplate) -> list[Result]:
    """A new shard for each."""
    groups, files, shortest = Groups.of(shards), [shard.file for shard in shards], settings.min_characters
    every = range(groups.count)
    counts = files_of(job.compute("groups", [line_counts(files[groups.shards(g)], groups, g, shortest) for g in every]))
    totals = job.compute("partitions", [line_totals(counts, groups, p, settings.min_documents) for p in every])
    common = files_of(job.compute("groups", [common_lines(files_of(totals), group) for group in every]))
    pieces = [trimmed(shard, common[index // groups.shards_in_each], shortest) for index, shard in enumerate(shards)]
    return job.compute("trimmed shards", pieces)
