"""Reads one input group into even shards of one schema."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.formats import jsonl
from corpusmill.formats.fields import concatenate
from corpusmill.formats.partitions import with_partition_values
from corpusmill.formats.readers import IN_ROWS
from corpusmill.formats.records import NoDocument, Records
from corpusmill.formats.streams import PACKED, is_packed
from corpusmill.report.build import LISTED_ERROR_FILES
from corpusmill.runtime.pieces import Result, step
from corpusmill.runtime.sharding import OVERSIZE
from corpusmill.stages.ingest.media import MediaReader, MediaSettings
from corpusmill.stages.ingest.media_files import write_states
from corpusmill.stages.ingest.shards import write_shard
from corpusmill.stages.shared.dropped import write_dropped
from corpusmill.stages.shared.entries import Drops, Errors, FileTally, Ingested, InputRange
from corpusmill.stages.shared.inputs import CHUNK_CODEC, opened, reader_of
from corpusmill.stages.shared.losses import ERRORS, Allowance, Tally
from corpusmill.stages.shared.trial import up_to
from corpusmill.store.work import WorkFolder


def _even_shards(tables: Iterable[pa.Table], target: int) -> Iterator[pa.Table]:
    """Holds up to two shards back, so that the last one is never a small remainder."""

    def take(held: list[pa.Table], size: float) -> pa.Table:
        count = int(np.searchsorted(np.cumsum([table.nbytes for table in held]), size)) + 1
        taken, held[:] = held[:count], held[count:]
        return concatenate(taken)

    held: list[pa.Table] = []
    size = 0
    for table in tables:
        held.append(table)
        size += table.nbytes
        if size > 2 * target:
            yield take(held, target)
            size = sum(table.nbytes for table in held)
    if size > OVERSIZE * target:
        yield take(held, size / 2)
    if held:
        yield concatenate(held)


def _dropped_rows(file: str, dropped: list[tuple[int, NoDocument]]) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {"id": record.id or f"{file}:{at}", "reason": record.reason, "source_file": file, "source_position": at}
            for at, record in dropped
        ]
    )


def _records(
    work: WorkFolder, part: InputRange, tally: Tally, allowance: Allowance, media: MediaReader | None
) -> Iterator[Records]:
    def decoded(records: Records) -> Records:
        return media.read(part.file, records) if media else records

    if part.chunk:
        lines = io.BytesIO(pa.decompress(work.load(part.chunk.file), part.chunk.size, CHUNK_CODEC, asbytes=True))
        for records in jsonl.READER.parse(
            lines, re.sub(f"(?i){PACKED}$", "", part.file.name), part.layout, part.extent
        ):
            tally.add(Tally.of(taken := decoded(records)))
            yield taken
        return
    with opened(part.file) as (reader, stream):
        for records in reader.read(stream, part.file.name, part.layout, part.extent):
            taken, is_last = up_to(records, part.last_position) if part.last_position else (records, False)
            tally.add(Tally.of(taken := decoded(taken)))
            if tally.is_all_lost and reader in IN_ROWS:
                # The stream's own position, since a compressed file's records take more bytes than it has.
                allowance.check(min(tally.lost_bytes, stream.tell()), part.file.name, tally.reasons)
            yield taken
            if is_last:
                return


def _errors_by_file(errors: pa.Table) -> list[Result]:
    totals = Counter({row["values"]: row["counts"] for row in errors["file"].value_counts().to_pylist()})
    worst = errors.filter(pc.field("file").isin([file for file, _ in totals.most_common(LISTED_ERROR_FILES)]))
    counts = worst.group_by(["file", "reason"], use_threads=False).aggregate([([], "count_all"), ("position", "min")])
    return list(counts.rename_columns({"count_all": "records", "position_min": "first_position"}).to_pylist())


def _surely_lost_bytes(part: InputRange, tally: Tally) -> int:
    """Of the file as it is stored. Where the records are compressed, that is known only for a chunk."""
    if part.chunk:
        return tally.lost_bytes * part.chunk.stored_size // part.chunk.size
    return tally.lost_bytes if not is_packed(part.file.name) and reader_of(part.file) in IN_ROWS else 0


def _write_errors(work: WorkFolder, key: str, table: pa.Table, lost_bytes: int) -> Errors:
    reasons = {row["values"]: row["counts"] for row in table["reason"].value_counts().to_pylist()}
    file = work.store_table(f"{key}.errors.parquet", table)
    return Errors(file, reasons, _errors_by_file(table), table.slice(0, 1).to_pylist()[0], lost_bytes)


@step(version=10)
def ingest(
    work: WorkFolder,
    key: str,
    ranges: list[InputRange],
    source_name: str,
    shard_size: int,
    allowance: Allowance,
    media_settings: MediaSettings | None,
) -> Ingested:
    read, has_text, media = 0, False, MediaReader(media_settings) if media_settings else None
    errors: list[pa.Table] = []
    dropped: list[pa.Table] = []
    tallies = [Tally() for _ in ranges]

    def tables() -> Iterator[pa.Table]:
        nonlocal read, has_text
        for part, tally in zip(ranges, tallies, strict=True):
            name = part.file.name
            for records in _records(work, part, tally, allowance, media):
                read += records.read
                if records.errors:
                    errors.append(pa.table([[name] * len(records.errors), *zip(*records.errors, strict=True)], ERRORS))
                if records.dropped:
                    dropped.append(_dropped_rows(name, records.dropped))
                if table := records.table:
                    has_text = has_text or pc.max(pc.binary_length(table["text"])).as_py() > 0
                    made_up = pc.binary_join_element_wise(name, table["position"].cast(pa.string()), ":")
                    table = table.set_column(0, "id", pc.coalesce(table["id"], made_up))
                    table = with_partition_values(table, part.file.partition)
                    table = table.append_column("source_file", pa.repeat(name, len(table)))
                    yield table.rename_columns({"position": "source_position"})

    shards = [
        write_shard(work, f"{key}.{index}", table) for index, table in enumerate(_even_shards(tables(), shard_size))
    ]
    counted = list(zip(ranges, tallies, strict=True))
    lost_bytes = sum(_surely_lost_bytes(part, tally) for part, tally in counted)
    return Ingested(
        shards=shards,
        read=read,
        has_text=has_text or bool(media and media.found and shards),
        files=[FileTally(part.file.name, part.file.size, asdict(tally)) for part, tally in counted],
        errors=_write_errors(work, key, pa.concat_tables(errors), lost_bytes) if errors else None,
        drops=write_dropped(work, key, pa.concat_tables(dropped), source_name, stage="ingest", language=None)
        if dropped
        else Drops(),
        named_files=write_states(work, key, media.states) if media and media.states else None,
        with_media=media.found if media else 0,
    )
