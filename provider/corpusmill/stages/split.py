"""split: gathers the survivors of dedup into full-size shards of one language each.

Each ingested shard is rewritten as one file that is partitioned by language, and each new shard reads its ranges
of those files. So bytes and files grow with the corpus, not with languages x shards. The list of those ranges does
grow so, and therefore workers make and keep it, for one block of ingested shards each.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.formats.fields import conform
from corpusmill.formats.records import FIELD
from corpusmill.recipe.languages import UNDETERMINED
from corpusmill.stages import boilerplate, exact_dedup, field_types, fuzzy_dedup, ingest, language
from corpusmill.stages import plan as planning
from corpusmill.stages.dropped import write_dropped
from corpusmill.stages.duplicates import (
    REASONS,
    Groups,
    files_of,
    largest_clusters,
    largest_of,
    numbers,
    row_of,
    shard_of,
    with_earlier,
    write_to_both_ends,
)
from corpusmill.stages.ingest import Corpus
from corpusmill.stages.ingested_shards import Shard
from corpusmill.stages.job import Job, NotReadyError
from corpusmill.stages.language_shards import LanguageShard, write_language_shard
from corpusmill.stages.parts import Part, language_parts, own_share
from corpusmill.stages.plan import Plan
from corpusmill.stages.sharding import even_ranges
from corpusmill.store.folder import Folder, concurrently
from corpusmill.store.pieces import Piece, Result, fingerprint, step
from corpusmill.store.shuffle import read_metadata, read_partition, read_segments, write_partitioned
from corpusmill.text.arrays import is_blank

_VERSION = 7
SHARDS_PER_BLOCK = 2048

Segment = tuple[str, int]


@dataclass(frozen=True)
class Split:
    shards: list[LanguageShard]
    """The largest language first; within a language, in the input's order."""
    drops: list[Result]
    clusters: list[Result]
    """The survivors that have the most duplicates."""

    def parts(self, job: Job) -> list[Part]:
        """A container stage has one pod for each, whatever the size of the Ray cluster."""
        cpus = 1 if job.has_pods else job.workers.cpus()
        return language_parts([shard.language for shard in self.shards], [shard.size for shard in self.shards], cpus)


@step(_VERSION)
def duplicates_by_shard(work: Folder, key: str, groups: Groups, group: int, duplicates: list[str]) -> Result:
    pairs, first = read_partition(work, duplicates, group), groups.shards(group).start
    ends = [shard_of(numbers(pairs, column)) - first for column in ("document", "twin")]
    return write_to_both_ends(work, key, pairs, ends[0], ends[1], groups.shards_in_each)


def _drop_duplicates(
    work: Folder, key: str, table: pa.Table, index: int, pairs: pa.Table, earlier: dict[str, int]
) -> tuple[pa.Table, Result]:
    own = pairs.filter(shard_of(numbers(pairs, "document")) == index).sort_by("document")
    rows, twins = row_of(numbers(own, "document")), numbers(pairs, "twin")
    reasons = pa.array(list(REASONS.values())).take(pc.index_in(own["stage"], pa.array(list(REASONS))))
    gone = table.drop_columns("text").take(rows).append_column("twin", own["twin"])
    homes = np.searchsorted(np.cumsum([*earlier.values()]), shard_of(numbers(own, "twin")), "right")
    twin = {"duplicate_of": own["twin_id"], "duplicate_in": pa.array([*earlier, None], pa.string()).take(homes)}
    drops = write_dropped(work, key, gone, stage=own["stage"], reason=reasons, **twin)
    copies = np.bincount(row_of(twins[shard_of(twins) == index]), minlength=len(table))
    return table.append_column("duplicate_count", pa.array(copies)).take(np.delete(np.arange(len(table)), rows)), drops


def _input_numbers(files: pa.ChunkedArray, input: int | dict[str, int]) -> pa.Array | pa.ChunkedArray:
    if isinstance(input, int):
        return pa.repeat(input, len(files))
    return pa.array(input.values(), pa.int64()).take(pc.index_in(files, pa.array(input.keys(), pa.string())))


@step(_VERSION)
def survivors(
    work: Folder,
    key: str,
    shard: Shard,
    index: int,
    input: int | dict[str, int],
    fields: str,
    languages: str | None,
    duplicates: Segment | None,
    earlier: Sequence[tuple[str, int]],
) -> Result:
    """`earlier` is each earlier data set, with the number of shards that its index stands in as."""
    table = work.read_table(shard.file, ["id", "text", "source_file", "source_position"])
    table = table.append_column("input", _input_numbers(table["source_file"], input))
    table = table.append_column("document", pa.array(np.arange(len(table)) + (index << 32)))
    side_tables = [work.read_table(file) for file in (shard.fields_file, languages) if file]
    for side in side_tables if languages else [*side_tables, pa.table({"language": [UNDETERMINED] * len(table)})]:
        for name in side.column_names:
            table = table.append_column(name, side[name])
    ours = [field for field in table.schema if not field.name.startswith(FIELD)]
    table = conform(table, pa.schema([*ours, *field_types.read_schema(fields)]))

    drops: Result = {"removed": []}
    clusters = []
    if duplicates:
        table, drops = _drop_duplicates(work, key, table, index, read_segments(work, [duplicates]), dict(earlier))
        clusters = largest_clusters(table)
    codes = table["language"].combine_chunks().dictionary_encode()
    partitions, count = codes.indices.to_numpy(), len(codes.dictionary)
    # Weighed as ingested shards are, with all their columns, so that short texts do not make for huge shards.
    texts = pc.binary_length(table["text"]).to_numpy()
    sizes = np.bincount(partitions, texts + (table.nbytes - texts.sum()) // max(len(table), 1), count)
    found = list(zip(codes.dictionary.to_pylist(), map(int, sizes), strict=True))
    table = table.drop_columns("language").replace_schema_metadata({"languages": json.dumps(found)})
    write_partitioned(work, f"{key}.arrow", table, partitions, count)
    return {"file": f"{key}.arrow", "documents": len(table), "drops": drops, "clusters": clusters}


@step(_VERSION)
def shard_lists(work: Folder, key: str, files: list[str], shard_size: int) -> Result:
    """A partition for each new shard, which lists the segments of `files` that make it up."""
    by_language: dict[str, list[tuple[str, int, int]]] = defaultdict(list)
    for file, found in zip(
        files, concurrently(lambda file: read_metadata(work, file, b"languages"), files), strict=True
    ):
        for partition, (code, size) in enumerate(json.loads(found)):
            by_language[code].append((file, partition, size))
    shards: list[tuple[str, int]] = []
    rows = []
    for code, segments in by_language.items():
        for part in even_ranges([size for *_, size in segments], shard_size):
            own = segments[part.start : part.stop]
            rows += [{"file": file, "partition": partition, "shard": len(shards)} for file, partition, _ in own]
            shards.append((code, sum(size for *_, size in own)))
    if rows:
        table = pa.Table.from_pylist(rows)
        write_partitioned(work, f"{key}.arrow", table, numbers(table, "shard"), len(shards))
    return {"file": f"{key}.arrow", "shards": shards}


def _read_listed(work: Folder, listing: Segment, without: str | None = None) -> pa.Table:
    segments = [(row["file"], row["partition"]) for row in read_segments(work, [listing]).to_pylist()]
    return read_segments(work, segments, without)


@step(_VERSION)
def shard(work: Folder, key: str, language: str, listing: Segment) -> Result:
    return write_language_shard(work, key, language, _read_listed(work, listing))


@step(_VERSION)
def unwanted(work: Folder, key: str, language: str, listing: Segment) -> Result:
    # A blank text has no language, and is dropped for being empty.
    may_be_blank = language == UNDETERMINED
    table = _read_listed(work, listing, without=None if may_be_blank else "text")
    reason = pc.if_else(is_blank(table["text"]), "empty", "language_not_kept") if may_be_blank else "language_not_kept"
    return {"drops": write_dropped(work, key, table, stage="language", reason=reason, language=language)}


def _survivor_pieces(job: Job, plan: Plan, corpus: Corpus) -> list[Piece]:
    duplicates, groups = fuzzy_dedup.load(job, plan), Groups.of(with_earlier(plan, corpus.shards))
    languages = files_of(job.require("language", language.pieces(plan, corpus.shards))) if job.recipe.language else []
    first, earlier = len(plan.earlier_files), [(earlier.dataset, len(earlier.files)) for earlier in plan.earlier]
    own_groups = range(first // groups.shards_in_each, groups.count) if duplicates else ()
    by_group = job.compute("groups", [duplicates_by_shard(groups, group, duplicates) for group in own_groups])
    by_shard = dict(zip(own_groups, files_of(by_group), strict=True))
    fields = field_types.common_schema(job, corpus.shards)
    pieces = []
    for index, (ingested, input) in enumerate(zip(corpus.shards, corpus.input_of_shard, strict=True)):
        group, within = divmod(first + index, groups.shards_in_each)
        pairs = (by_shard[group], within) if by_shard else None
        identified = languages[index] if languages else None
        pieces.append(survivors(ingested, first + index, input, fields, identified, pairs, earlier))
    return pieces


def _split(job: Job, plan: Plan) -> Result:
    sorted_out = job.compute("ingested shards", _survivor_pieces(job, plan, ingest.load(job, plan)))
    files = files_of(sorted_out)
    blocks = [files[start : start + SHARDS_PER_BLOCK] for start in range(0, len(files), SHARDS_PER_BLOCK)]
    listings: dict[str, list[Segment]] = defaultdict(list)
    sizes: Counter[str] = Counter()
    for result in job.compute("blocks", [shard_lists(block, plan.shard_size) for block in blocks]):
        for partition, (code, size) in enumerate(result["shards"]):
            listings[code].append((result["file"], partition))
            sizes[code] += size
    keep = job.recipe.language.keep if job.recipe.language else None
    pieces = [
        (shard if keep is None or code in keep else unwanted)(code, listing)
        for code in sorted(sizes, key=lambda code: (-sizes[code], code))
        for listing in listings[code]
    ]
    results = job.compute("language shards", pieces)
    shards = [result["shard"] for result in results if "shard" in result]
    if job.recipe.boilerplate and shards:
        trimmed = boilerplate.remove(job, [LanguageShard(**shard) for shard in shards], job.recipe.boilerplate)
        shards = [result["shard"] for result in trimmed]
    return {
        "shards": shards,
        "drops": [result["drops"] for result in [*sorted_out, *results] if "drops" in result],
        "clusters": largest_of(result["clusters"] for result in sorted_out),
    }


def _summary_key(job: Job, plan: Plan) -> str:
    ingested = [(source.input, piece.key) for source, piece in zip(plan.sources, ingest.pieces(plan), strict=True)]
    languages = job.recipe.language and (language.language.version, plan.models["language"], job.recipe.language.keep)
    dedup = exact_dedup.summary_key(job, plan), fuzzy_dedup.summary_key(job, plan)
    trimming = job.recipe.boilerplate and (boilerplate.VERSION, job.recipe.boilerplate.model_dump())
    return f"split/{fingerprint(_VERSION, field_types.VERSION, ingested, languages, dedup, trimming)}"


def _parse(stored: Result) -> Split:
    return Split([LanguageShard(**shard) for shard in stored["shards"]], stored["drops"], stored["clusters"])


def load(job: Job, plan: Plan) -> Split:
    try:
        return _parse(job.summary("split", _summary_key(job, plan)))
    except NotReadyError:
        # If an earlier stage is missing too, that is the one to name.
        corpus = ingest.load(job, plan)
        fuzzy_dedup.load(job, plan)
        if job.recipe.language:
            job.require("language", language.pieces(plan, corpus.shards))
        raise


def own_shards(job: Job, plan: Plan) -> list[LanguageShard]:
    """The shards of a task that is mapped over this stage's parts."""
    split = load(job, plan)
    own = split.shards[own_share(job, lambda: split.parts(job))]
    job.volume = {"documents": sum(shard.documents for shard in own), "bytes": sum(shard.size for shard in own)}
    return own


def run(job: Job) -> Result:
    plan = planning.load(job)
    split = _parse(job.summarize(_summary_key(job, plan), lambda: _split(job, plan)))
    return {
        "documents": sum(shard.documents for shard in split.shards),
        "languages": len({shard.language for shard in split.shards}),
        "parts": split.parts(job),
    }
