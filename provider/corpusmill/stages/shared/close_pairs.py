"""From pairs of close documents to duplicates, each of which names a survivor that it is itself paired with.

Each group of shards walks its documents in order, and takes the other groups' verdicts from the round before. When a
round changes no verdict, the result is that of one pass over the whole corpus.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result, step
from corpusmill.runtime.shuffle import Partition, PartitionedFile, Shuffle, read_segments, write_partitioned
from corpusmill.stages.shared.duplicates import (
    EXACT_DUPLICATE,
    duplicates_so_far,
    duplicates_table,
    joined_duplicates,
    with_dataset,
    write_pairs,
)
from corpusmill.stages.shared.entries import Duplicates
from corpusmill.stages.shared.groups import Numbers, ShardGroups, numbers
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Round:
    duplicates: PartitionedFile
    removed: PartitionedFile
    """For each other group, those of its documents' twins that this group has removed."""


def write_close_pairs(work: WorkFolder, key: str, pairs: pa.Table, groups: ShardGroups) -> PartitionedFile:
    """`pairs` has the later `document`, the earlier `twin` and the twin's `id`. Neither may be a known duplicate.

    A document that is the survivor of earlier duplicates is removed only if those are close to its twin too. A row says
    so by naming such a duplicate in the optional column `compared`. Exact copies need no row.
    """
    if "compared" not in pairs.column_names:
        pairs = pairs.append_column("compared", pairs["document"])
    pairs = pairs.select(["document", "twin", "compared"]).append_column("id", pairs["id"].cast(pa.string()))
    own, twins = groups.holding(numbers(pairs, "document")), numbers(pairs, "twin")
    # A twin's group only has to know which others ask about it, however many documents they have.
    askers = pa.table({"twin": twins, "group": own, "row": np.arange(len(own))}).filter(groups.holding(twins) != own)
    asking = numbers(askers.group_by(["twin", "group"], use_threads=False).aggregate([("row", "min")]), "row_min")
    partitions = np.append(own, groups.holding(twins[asking]))
    return write_partitioned(work, key, pa.concat_tables([pairs, pairs.take(asking)]), partitions, groups.count)


def _duplicates_of(work: WorkFolder, known: Partition | None, documents: Numbers) -> Numbers:
    """How many each has so far, other than exact copies."""
    if known is None:
        return np.zeros_like(documents)
    twins = np.sort(numbers(read_segments(work, known).filter(pc.field("reason") != EXACT_DUPLICATE), "twin"))
    return np.asarray(twins.searchsorted(documents, "right") - twins.searchsorted(documents))


@step(version=1)
def pair_verdicts(
    work: WorkFolder,
    key: str,
    groups: ShardGroups,
    group: int,
    pairs: Partition,
    known: Partition | None,
    removed_elsewhere: Partition | None,
    why: tuple[str, str],
) -> Round:
    from corpusmill.text.survivors import first_with_survivor

    table = read_segments(work, pairs)
    is_own = groups.holding(numbers(table, "document")) == group
    own = table.filter(is_own).group_by(["document", "twin", "id"], use_threads=False)
    own = own.aggregate([("compared", "count_distinct")]).sort_by([("document", "ascending"), ("twin", "ascending")])
    holds = numbers(own, "compared_count_distinct") > _duplicates_of(work, known, numbers(own, "document"))
    if removed_elsewhere:
        holds &= ~np.isin(numbers(own, "twin"), numbers(read_segments(work, removed_elsewhere), "twin"))
    own = own.filter(holds)
    documents, ends = np.unique(np.append(numbers(own, "document"), numbers(own, "twin")), return_inverse=True)
    own = own.filter(first_with_survivor(ends[: len(own)], ends[len(own) :], len(documents)))

    removed = numbers(own, "document")
    twins = with_dataset(pa.table({"document": own["twin"], "id": own["id"]}))
    asked = table.filter(~is_own & np.isin(numbers(table, "twin"), removed))
    askers = groups.holding(numbers(asked, "document"))
    return Round(
        write_pairs(work, key, duplicates_table(removed, twins, *why), groups),
        write_partitioned(work, f"{key}.removed", asked.select(["twin"]), askers, groups.count),
    )


def drop_close_pairs(job: Job, groups: ShardGroups, pairs: Shuffle, stage: str, reason: str) -> Result:
    """Adds the manifest of all duplicates so far."""
    known, removed, every = duplicates_so_far(job), Shuffle([]), range(groups.count)

    def part(shuffle: Shuffle, group: int) -> Partition | None:
        return shuffle.partition(group) if shuffle else None

    def verdicts(shuffle: Shuffle) -> dict[int, str]:
        return {group: one.file.checksum for group, one in enumerate(shuffle.written) if one.rows}

    new = Shuffle([])
    while pairs:
        pieces = [
            pair_verdicts(groups, g, pairs.partition(g), part(known, g), part(removed, g), (stage, reason))
            for g in every
        ]
        results = job.compute("groups", pieces)
        before, removed = removed, Shuffle([result.removed for result in results])
        if verdicts(removed) == verdicts(before):
            new = Shuffle([result.duplicates for result in results])
            break
    found = joined_duplicates(job, groups, known, new) if new else known
    job.add(Duplicates, list(map(Duplicates, found.written)))
    return {"dropped": new.rows}
