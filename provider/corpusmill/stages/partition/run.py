"""split: gathers the survivors of dedup into full-size shards of one language each.

Each ingested shard is rewritten as one file that is partitioned by language, and each new shard reads its ranges of
those files. So the number of files grows with the corpus, and not with languages x shards. The list of those ranges
does grow in that way, and therefore workers make and store it, each for one block of ingested shards.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.recipe.languages import UNDETERMINED
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Piece, Result, step
from corpusmill.runtime.row_cache import find_predecessors
from corpusmill.runtime.sharding import even_ranges
from corpusmill.runtime.shuffle import PartitionedFile, Segment, read_segment, read_segments, write_partitioned
from corpusmill.stages.partition import boilerplate, field_types
from corpusmill.stages.partition.survivors import (
    Origin,
    Survivors,
    contents_of,
    largest_of,
    segment_of,
    survivors,
)
from corpusmill.stages.partition.takedowns import find_forgotten
from corpusmill.stages.shared.dropped import write_dropped
from corpusmill.stages.shared.duplicates import duplicates_of_shards
from corpusmill.stages.shared.entries import (
    Cluster,
    Drops,
    Forgotten,
    Ingested,
    Languages,
    LanguageShard,
    Overview,
    languages_of,
    shards_of,
)
from corpusmill.stages.shared.groups import ShardGroups, numbers
from corpusmill.stages.shared.language_shards import Written, write_language_shard
from corpusmill.store.folder import File, concurrently
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import is_blank

SHARDS_PER_BLOCK = 2048


@dataclass(frozen=True)
class Listing:
    shards: list[tuple[str, int]]
    """The language and size of each new shard."""
    segments: PartitionedFile | None
    """A partition for each, which lists the segments that make it up."""


@step(version=8)
def shard_lists(work: WorkFolder, key: str, contents: list[Segment], shard_size: int) -> Listing:
    by_language: dict[str, list[Result]] = defaultdict(list)
    for rows in concurrently(lambda segment: contents_of(work, segment), [one for one in contents if one.rows]):
        for row in rows:
            by_language[row["language"]].append(row)
    shards: list[tuple[str, int]] = []
    listed = []
    for code, rows in by_language.items():
        for part in even_ranges([row["size"] for row in rows], shard_size):
            own = rows[part.start : part.stop]
            listed += [row | {"shard": len(shards)} for row in own]
            shards.append((code, sum(row["size"] for row in own)))
    if not listed:
        return Listing([], None)
    table = pa.Table.from_pylist(listed)
    return Listing(shards, write_partitioned(work, key, table, numbers(table, "shard"), len(shards)))


def _read_listed(work: WorkFolder, listing: Segment, with_text: bool) -> pa.Table:
    return read_segments(work, [segment_of(row, with_text) for row in read_segment(work, listing).to_pylist()])


@step(version=8)
def shard(work: WorkFolder, key: str, source_name: str, language: str, listing: Segment) -> Written:
    return write_language_shard(work, key, source_name, language, _read_listed(work, listing, with_text=True))


@step(version=8)
def unwanted(work: WorkFolder, key: str, source_name: str, language: str, listing: Segment) -> Drops:
    # A blank text has no language, and is dropped for being empty.
    may_be_blank = language == UNDETERMINED
    table = _read_listed(work, listing, with_text=may_be_blank)
    reason = pc.if_else(is_blank(table["text"]), "empty", "language_not_kept") if may_be_blank else "language_not_kept"
    return write_dropped(work, key, table, source_name, stage="language", reason=reason, language=language)


def _input_of(group: Ingested) -> int | dict[str, int]:
    if len(set(group.inputs)) == 1:
        return group.inputs[0]
    return {file.name: input for file, input in zip(group.files, group.inputs, strict=True)}


def _survivor_pieces(job: Job, forgotten: dict[int, File]) -> list[Piece[Survivors]]:
    ingested = job.read(Ingested)
    shards, owners = shards_of(ingested), [one for one in ingested for _ in one.shards]
    languages, groups = languages_of(ingested, job.read(Languages)), ShardGroups.of([one.documents for one in shards])
    pairs, fields = duplicates_of_shards(job, groups, len(shards)), field_types.common_schema(job, shards)
    names = [owner.source_name for owner in owners]
    first_shards = [(name, names.index(name)) for name in dict.fromkeys(names) if name]
    pieces = []
    for index, (own, owner) in enumerate(zip(shards, owners, strict=True)):
        origin = Origin(index, _input_of(owner), owner.source_name, first_shards)
        pieces.append(survivors(own, origin, fields, languages[index], pairs[index], forgotten.get(index)))
    return pieces


def _listings(job: Job, contents: list[Segment]) -> list[tuple[str, Segment]]:
    """Each new shard's language, and the list of its segments. The largest language comes first."""
    shard_size = job.read(Overview)[0].shard_size
    blocks = [contents[start : start + SHARDS_PER_BLOCK] for start in range(0, len(contents), SHARDS_PER_BLOCK)]
    listings = []
    sizes: Counter[str] = Counter()
    for block in job.compute("blocks", [shard_lists(block, shard_size) for block in blocks]):
        for partition, (code, size) in enumerate(block.shards):
            assert block.segments
            listings.append((code, block.segments.segment(partition)))
            sizes[code] += size
    return sorted(listings, key=lambda listing: (-sizes[listing[0]], listing[0]))


def _shards_of_source(job: Job, name: str, contents: list[Segment]) -> tuple[list[Written], list[Drops]]:
    """And the drops of the languages that are not kept."""
    listings, keep = _listings(job, contents), job.recipe.language.keep if job.recipe.language else None
    written = job.compute("language shards", [shard(name, *one) for one in listings if keep is None or one[0] in keep])
    others = [unwanted(name, *one) for one in listings if not (keep is None or one[0] in keep)]
    if job.recipe.boilerplate and written:
        written = boilerplate.remove(job, [one.shard for one in written], job.recipe.boilerplate)
    return written, job.compute("other languages", others)


def run(job: Job) -> Result:
    forgotten = find_forgotten(job)
    job.add(Forgotten, [Forgotten(index, rows) for index, rows in forgotten.items()])
    sorted_out = job.compute("ingested shards", _survivor_pieces(job, forgotten))
    names = [one.source_name for one in job.read(Ingested) for _ in one.shards]
    written: list[Written] = []
    not_kept: list[Drops] = []
    for name, own in job.by_source().items():
        contents = [result.contents for result, source in zip(sorted_out, names, strict=True) if source == name]
        shards, drops = _shards_of_source(own, name, contents)
        written, not_kept = written + shards, not_kept + drops
    predecessors = find_predecessors(job, {one.shard.identity: one.sample for one in written})
    job.add(LanguageShard, [replace(one.shard, predecessors=predecessors[one.shard.identity]) for one in written])
    job.add(Drops, [*(result.drops for result in sorted_out if result.drops.removed), *not_kept])
    job.add(Cluster, list(map(Cluster, largest_of(sorted_out))))
    return {
        "documents": sum(one.documents for one in written),
        "languages": len({one.shard.language for one in written}),
    }
