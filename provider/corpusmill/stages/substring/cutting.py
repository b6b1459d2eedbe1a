"""Cuts the repeated windows out of a group's shards, and notes for each document where most of them first stood."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.recipe.added_signals import REPEATED_BYTES, REPEATED_FROM
from corpusmill.runtime.pieces import step
from corpusmill.runtime.shuffle import Partition, PartitionedFile, read_segments
from corpusmill.stages.shared.dropped import spread
from corpusmill.stages.shared.entries import LanguageShard, Passages, PassageSample
from corpusmill.stages.shared.groups import Numbers, ShardGroups, numbers, row_of, shard_of
from corpusmill.stages.shared.language_shards import Written, write_language_shard
from corpusmill.stages.shared.media_records import has_media
from corpusmill.stages.substring.stubs import write_stubs
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import buffers
from corpusmill.text.edits import CUT, apply_edits, edits_column
from corpusmill.text.turns import TURNS


@dataclass(frozen=True)
class ShardToCut:
    shard: LanguageShard
    stays_whole: bool
    entities: tuple[str, ...]
    """The kinds of personal data that will be searched for."""


@dataclass(frozen=True)
class Cut:
    stubs: PartitionedFile
    """The documents that are left too short."""
    shards: list[Written]
    passages: list[Passages]


def _positions(repeats: pa.Table, place: str = "place", offset: str = "offset") -> Numbers:
    """Numbers that sort as the bytes of one shard do, with a wide gap between two documents."""
    return np.asarray((row_of(numbers(repeats, place)) << 32) + numbers(repeats, offset))


def _all_repeats(ids: pa.ChunkedArray, within: pa.Table, across: pa.Table) -> pa.Table:
    """In order. Where the shard's first occurrence is itself a repeat, its twin becomes that of the later ones too."""
    within = within.append_column("twin_id", ids.cast(pa.large_string()).take(row_of(numbers(within, "twin"))))
    if len(across := across.take(np.argsort(_positions(across)))):
        wanted, starts = _positions(within, "twin", "twin_offset"), _positions(across)
        holder = (starts.searchsorted(wanted, "right") - 1).clip(0)
        inside = wanted - starts[holder]
        moves = (inside >= 0) & (inside < numbers(across, "windows")[holder])
        earliest = across.take(holder[moves])
        moved = within.filter(moves).select(["place", "offset", "windows"]).append_column("twin", earliest["twin"])
        moved = moved.append_column("twin_offset", pa.array(numbers(earliest, "twin_offset") + inside[moves]))
        within = pa.concat_tables([within.filter(~moves), moved.append_column("twin_id", earliest["twin_id"])])
    repeats = pa.concat_tables([within, across])
    return repeats.take(np.argsort(_positions(repeats), kind="stable"))


def _narrowed(texts: pa.Array, starts: Numbers, ends: Numbers) -> tuple[Numbers, Numbers]:
    from corpusmill.text.characters import tables
    from corpusmill.text.passage_edges import narrow_spans

    spans = narrow_spans(*buffers(texts), starts >> 32, row_of(starts), row_of(ends), tables()[0])
    spans = (spans + (starts - row_of(starts))[:, None])[spans[:, 0] < spans[:, 1]]
    return spans[:, 0], spans[:, 1]


def _spans(texts: pa.Array, repeats: pa.Table, length: int, shard: ShardToCut) -> tuple[Numbers, Numbers, Numbers]:
    """The row, start and end of each cut."""
    starts = _positions(repeats)
    reached = np.maximum.accumulate(starts + numbers(repeats, "windows") + length - 1)
    is_first = starts > np.append(-1, reached)[:-1]
    repeated = starts[is_first], reached[np.roll(is_first, -1)]
    starts, ends = _narrowed(texts, *repeated)
    while shard.entities:
        from corpusmill.text.pii.exposure import needed_by_redaction, without

        if not len((needed := needed_by_redaction(texts, (starts, ends), shard.entities, shard.shard.language))[0]):
            break
        repeated = without(repeated, needed)
        starts, ends = _narrowed(texts, *repeated)
    return starts >> 32, row_of(starts), row_of(ends)


def _main_repeats(repeats: pa.Table) -> pa.Table:
    """For each document, its first repeat of the document that it repeats most. That is another, if there is one."""
    pairs = repeats.select(["place", "twin", "windows"]).append_column("row", pa.array(np.arange(len(repeats))))
    totals = pairs.group_by(["place", "twin"], use_threads=False).aggregate([("windows", "sum"), ("row", "min")])
    places, rows = numbers(totals, "place"), numbers(totals, "row_min")
    order = np.lexsort((rows, -numbers(totals, "windows_sum"), places == numbers(totals, "twin"), places))
    return repeats.take(rows[order[np.unique(places[order], return_index=True)[1]]])


def _samples(main: pa.Table, is_dropped: Numbers) -> list[PassageSample]:
    listed = main.select(["place", "offset", "twin", "twin_offset"]).append_column("is_dropped", pa.array(is_dropped))
    kinds = listed.filter(~is_dropped), listed.filter(is_dropped)
    return [PassageSample(**kind.slice(row, 1).to_pylist()[0]) for kind in kinds for row in spread(len(kind))]


def _without(
    table: pa.Table, shard: ShardToCut, repeats: pa.Table, length: int, least_left: int
) -> tuple[pa.Table, Passages, pa.Table]:
    texts = table["text"].cast(pa.large_string()).combine_chunks()
    rows, starts, ends = _spans(texts, repeats, length, shard)
    left = apply_edits(texts, [edits_column(len(texts), rows, starts, ends, np.full(len(rows), CUT))])
    lost = np.bincount(rows, ends - starts, len(texts)).astype(np.int64)
    main = _main_repeats(repeats.filter(lost[row_of(numbers(repeats, "place"))] > 0))
    cut_rows = row_of(numbers(main, "place"))
    is_short = np.asarray(pc.binary_length(pc.utf8_trim_whitespace(left.take(cut_rows)))) < least_left
    is_dropped = is_short & (numbers(main, "twin") != numbers(main, "place"))

    holders = main["twin_id"].take(pc.index_in(pa.array(np.arange(len(texts))), pa.array(cut_rows)))
    table = table.set_column(table.column_names.index("text"), "text", left)
    table = table.append_column(REPEATED_BYTES, pa.array(lost)).append_column(REPEATED_FROM, holders.cast(pa.string()))
    passages = Passages(len(main), len(rows), int(lost.sum()), _samples(main, is_dropped))
    return table, passages, main.select(["place", "twin", "twin_id"]).filter(is_dropped)


@step(version=1)
def passages_cut(
    work: WorkFolder,
    key: str,
    groups: ShardGroups,
    group: int,
    shards: list[ShardToCut],
    within_shards: File,
    across_shards: Partition,
    length: int,
    least_left: int,
) -> Cut:
    found, results = (work.load_table(within_shards), read_segments(work, across_shards)), []
    for index, own in enumerate(shards, groups.shards(group).start):
        table = work.load_table((shard := own.shard).file)
        repeats = _all_repeats(table["id"], *(one.filter(shard_of(numbers(one, "place")) == index) for one in found))
        # What recurs in a chat is a system prompt or a common answer, and a caption says nothing about its picture.
        is_chat = TURNS in table.column_names and np.asarray(table[TURNS].is_valid())
        repeats = repeats.filter(~(has_media(table) | own.stays_whole | is_chat)[row_of(numbers(repeats, "place"))])
        table, passages, stubs = _without(table, own, repeats, length, least_left)
        new = write_language_shard(work, f"{key}.{index}", shard.source_name, shard.language, table)
        results.append((replace(new, shard=replace(new.shard, uncut=shard.uncut or shard.file)), passages, stubs))
    written, counts, tables = zip(*results, strict=True)
    return Cut(write_stubs(work, key, pa.concat_tables(tables), groups), list(written), list(counts))
