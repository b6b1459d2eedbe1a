"""ingest: reads the input into even shards of one schema."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.errors import NoInputError, UserError
from corpusmill.formats.fields import concatenate
from corpusmill.formats.partitions import with_partition_values
from corpusmill.formats.readers import IN_ROWS, reader_for
from corpusmill.formats.records import NoDocument, Records
from corpusmill.formats.streams import is_packed
from corpusmill.recipe.models import Block
from corpusmill.report.build import LISTED_ERROR_FILES
from corpusmill.stages import plan as planning
from corpusmill.stages.blocking import URL_FIELDS, list_piece
from corpusmill.stages.dropped import write_dropped
from corpusmill.stages.ingested_shards import Shard, write_shard
from corpusmill.stages.inputs import Passage, opened
from corpusmill.stages.job import Job, NotReadyError
from corpusmill.stages.losses import Allowance, Losses, Tally, cures, spell
from corpusmill.stages.parts import own_share
from corpusmill.stages.plan import OVERSIZE, Plan
from corpusmill.stages.prepare import prepared
from corpusmill.stages.trial import up_to
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Piece, Result, step

ERRORS = pa.schema({"file": pa.string(), "position": pa.int64(), "reason": pa.string()})


@dataclass(frozen=True)
class Corpus:
    """All that was ingested. The order of the shards, and of their rows, is the input's."""

    shards: list[Shard]
    input_of_shard: list[int | dict[str, int]]
    """The number of the input that it is from, or if there are several, that of each file."""
    results: list[Result]
    """One for each of the plan's sources."""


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


def _records(passage: Passage, tally: Tally, allowance: Allowance) -> Iterator[Records]:
    with opened(passage.file) as (reader, stream):
        for records in reader.read(stream, passage.file.name, passage.layout, passage.extent):
            taken, is_last = up_to(records, passage.last_position) if passage.last_position else (records, False)
            tally.add(Tally.of(taken))
            if tally.is_all_lost and reader in IN_ROWS:
                # The stream's own position, since a compressed file's records take more bytes than it has.
                allowance.check(min(tally.lost_bytes, stream.tell()), passage.file.name, tally.reasons)
            yield taken
            if is_last:
                return


def _errors_by_file(errors: pa.Table) -> list[Result]:
    totals = Counter({row["values"]: row["counts"] for row in errors["file"].value_counts().to_pylist()})
    worst = errors.filter(pc.field("file").isin([file for file, _ in totals.most_common(LISTED_ERROR_FILES)]))
    counts = worst.group_by(["file", "reason"], use_threads=False).aggregate([([], "count_all"), ("position", "min")])
    return list(counts.rename_columns({"count_all": "records", "position_min": "first_position"}).to_pylist())


@step(version=6)
def ingest(work: Folder, key: str, passages: tuple[Passage, ...], shard_size: int, allowance: Allowance) -> Result:
    read, has_text = 0, False
    errors: list[pa.Table] = []
    dropped: list[pa.Table] = []
    tallies = [Tally() for _ in passages]

    def tables() -> Iterator[pa.Table]:
        nonlocal read, has_text
        for passage, tally in zip(passages, tallies, strict=True):
            name = passage.file.name
            for records in _records(passage, tally, allowance):
                read += records.read
                if records.errors:
                    errors.append(pa.table([[name] * len(records.errors), *zip(*records.errors, strict=True)], ERRORS))
                if records.dropped:
                    dropped.append(_dropped_rows(name, records.dropped))
                if table := records.table:
                    has_text = has_text or pc.max(pc.binary_length(table["text"])).as_py() > 0
                    made_up = pc.binary_join_element_wise(name, table["position"].cast(pa.string()), ":")
                    table = table.set_column(0, "id", pc.coalesce(table["id"], made_up))
                    table = with_partition_values(table, passage.file.partition)
                    table = table.append_column("source_file", pa.repeat(name, len(table)))
                    yield table.rename_columns({"position": "source_position"})

    shards = [
        write_shard(work, f"{key}.{index}", table) for index, table in enumerate(_even_shards(tables(), shard_size))
    ]
    result: Result = {"read": read, "shards": shards, "errors": {}, "has_text": has_text}
    result["files"] = list(map(asdict, tallies))
    result["surely_lost_bytes"] = sum(
        tally.lost_bytes
        for passage, tally in zip(passages, tallies, strict=True)
        if not is_packed(passage.file.name) and reader_for(passage.file.name) in IN_ROWS
    )
    result["drops"] = {"removed": []}
    if dropped:
        gone = pa.concat_tables(dropped)
        result["drops"] = write_dropped(work, key, gone, stage="ingest", language=None)
    if errors:
        table = pa.concat_tables(errors)
        work.write_table(f"{key}.errors.parquet", table)
        result["errors"] = {row["values"]: row["counts"] for row in table["reason"].value_counts().to_pylist()}
        result["errors_file"] = f"{key}.errors.parquet"
        result["errors_by_file"] = _errors_by_file(table)
        result["first_error"] = table.slice(0, 1).to_pylist()[0]
    return result


@lru_cache(1)
def _reading(plan: Plan) -> list[Piece]:
    return [ingest(source.passages, plan.shard_size, Allowance()) for source in plan.sources]


@lru_cache(1)
def pieces(plan: Plan) -> list[Piece]:
    """Every later stage's key is made of these pieces' keys, so they are worked out once."""
    if not plan.prepares:
        return _reading(plan)
    block = plan.models.get("block")
    blocking = block and (list_piece(block).key, block["field"])
    return [prepared(piece.key, blocking, plan.edits) for piece in _reading(plan)]


def shards_of(results: Iterable[Result]) -> list[Shard]:
    return [Shard(**shard) for result in results for shard in result["shards"]]


def count_errors(results: Iterable[Result]) -> Counter[str]:
    return sum((Counter(result["errors"]) for result in results), Counter())


def count_dropped(results: Iterable[Result]) -> Counter[str]:
    """The records that are no documents, by reason. A result's `read` leaves them out."""
    removed = (row for result in results for row in result["drops"]["removed"])
    return sum((Counter({row["reason"]: row["documents"]}) for row in removed), Counter())


def losses(plan: Plan, results: Iterable[Result]) -> Losses:
    return Losses(
        (passage.file, tally)
        for source, result in zip(plan.sources, results, strict=True)
        for passage, tally in zip(source.passages, result["files"], strict=True)
    )


def _check(job: Job, plan: Plan, results: list[Result]) -> None:
    errors, dropped, inputs = count_errors(results), count_dropped(results), ", ".join(job.recipe.input[:10])
    read = sum(result["read"] for result in results) + dropped.total()
    if read == 0:
        may_be_quiet = job.date and (job.recipe.incremental or job.date.inputs != job.recipe.input)
        raise (NoInputError if may_be_quiet else UserError)(f"The input holds no records: {inputs}")
    has_text = any(result["has_text"] for result in results)
    if not has_text and not errors:
        counts = dropped + Counter(empty=read - dropped.total())
        raise UserError(f"No record of the input holds any text ({spell(counts)}): {inputs}")
    # A trial's few records say little about the rate.
    if (errors.total() > job.recipe.max_error_rate * read and not job.recipe.limit) or not has_text:
        worst = max(results, key=lambda result: sum(result["errors"].values()))
        first = worst["first_error"]
        raise UserError(
            f"{errors.total():,} of {read:,} records are unreadable ({spell(errors)}), "
            f"and max_error_rate is {job.recipe.max_error_rate:g}. "
            f"See {first['file']}, line or row {first['position']}, and {job.work.location}/{worst['errors_file']}."
            + cures(errors)
        )
    if errors and not job.recipe.limit:
        losses(plan, results).check(job.recipe.max_error_rate)


def count_without_url(results: Iterable[Result]) -> int:
    return sum(result.get("without_url", 0) for result in results)


def _check_blocking(block: Block, results: list[Result]) -> None:
    documents = sum(result["read"] - sum(result["errors"].values()) + result["removed"] for result in results)
    if count_without_url(results) == documents:
        fields = block.field or ", ".join(URL_FIELDS)
        raise UserError(f"No document has a URL for the block lists, in {fields}. Name its field in block.field.")


def load(job: Job, plan: Plan) -> Corpus:
    results = job.require("ingest", pieces(plan))
    job.needed.update(piece.key for piece in _reading(plan))
    _check(job, plan, results)
    if job.recipe.block:
        _check_blocking(job.recipe.block, results)
    job.volume = volume(plan, results, slice(None))
    inputs = [source.input for source, result in zip(plan.sources, results, strict=True) for _ in result["shards"]]
    return Corpus(shards_of(results), inputs, results)


def volume(plan: Plan, results: list[Result], share: slice) -> dict[str, int]:
    documents = sum(shard.documents for shard in shards_of(results))
    return {"documents": documents, "bytes": sum(source.size for source in plan.sources[share])}


def run(job: Job) -> Result:
    plan = planning.load(job)
    share = own_share(job, lambda: plan.parts(job.workers.cpus()))
    allowance = Allowance.of(job.recipe, sum(file.size for file in plan.files))
    reading = [ingest(source.passages, plan.shard_size, allowance) for source in plan.sources[share]]
    results = job.compute("pieces", reading, on_result=allowance.adding_up())
    if plan.prepares:
        results = job.compute("prepared pieces", pieces(plan)[share])
    # The error rate is the whole input's. If other parts are still running, the next stage checks it.
    if share.stop in (None, len(plan.sources)):
        with suppress(NotReadyError):
            load(job, plan)
    job.volume = volume(plan, results, share)
    read = sum(result["read"] + result.get("removed", 0) for result in results)
    return {"read": read, "errors": count_errors(results).total()}
