"""filter: applies the rules' bounds to the signals, and the spans to the text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.errors import UserError
from corpusmill.extensions.columns import field_names, input_fields, messages_of, signal_type
from corpusmill.formats.jsonl_output import has_infinity
from corpusmill.formats.mixed import MARK, is_mixed
from corpusmill.recipe.added_signals import CONTAMINATION_LABELS, MESSAGES, SOURCE_NAME, Added
from corpusmill.recipe.filtering import rules_for
from corpusmill.recipe.rules import Rule
from corpusmill.recipe.signals import PII_KINDS, SECTION_OF_SIGNAL, SIGNALS_BY_SECTION, pii_signal
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result, step
from corpusmill.stages.shared.dropped import with_source_name, write_dropped
from corpusmill.stages.shared.entries import Cutoff, Drops, Kept, LanguageShard, Signals
from corpusmill.stages.shared.verdicts import added_columns, judge, shards_and_signals
from corpusmill.store.work import WorkFolder
from corpusmill.text.turns import TURNS


@dataclass(frozen=True)
class Filtered:
    entry: Kept
    drops: Drops
    kept: int
    dropped: int


def _measures(table: pa.Table, added: Sequence[str]) -> dict[str, pa.ChunkedArray]:
    names = "source_file", "source_position", *SECTION_OF_SIGNAL, *added
    present = set(table.column_names)
    return {name: table[name] for name in names if name in present}


def _padded(table: pa.Table, usual: Sequence[str], added: Sequence[Added]) -> pa.Table:
    """With nulls for the signals that only other sources have, since all files of a data set have the same columns."""
    kinds = {name: signal_type(name) for name in usual}
    kinds |= {one.name: pa.string() if one.is_label else signal_type(one.name) for one in added}
    present = set(table.column_names)
    for name in (name for name in kinds if name not in present):
        table = table.append_column(name, pa.nulls(len(table), kinds[name]))
    return table


def _reserved(table: pa.Table, added: Sequence[str], source_name: str) -> list[str]:
    """The columns that the input's fields have to make way for."""
    ours = [*([SOURCE_NAME] if source_name else []), *([MESSAGES] if TURNS in table.column_names else [])]
    for name in (name for name in ours if name in added):
        raise UserError(f"A stage would add the column {name}, and that name is taken")
    return [*added, *ours]


def _published(table: pa.Table, added: Sequence[str], source_name: str) -> pa.Table:
    first = {"id": table["id"], "text": table["text"].cast(pa.string())} | messages_of(table)
    first |= {SOURCE_NAME: pa.repeat(source_name, len(table))} if source_name else {}
    reserved = _reserved(table, added, source_name)
    columns = first | input_fields(table, reserved) | _measures(table, added)
    marks = {name: MARK for name, stored in field_names(table, reserved).items() if is_mixed(table[stored].type)}
    schema = pa.schema(pa.field(name, column.type, metadata=marks.get(name)) for name, column in columns.items())
    return pa.table(columns, schema)


def _usual_ranges(table: pa.Table, added: Sequence[Added]) -> dict[str, list[float]]:
    """For the axes of signals whose scale we do not know. A few outliers must not flatten a chart."""
    values = {one.name: table[one.name].to_numpy().astype(np.float64) for one in added if not one.is_label}
    finite = {name: own[np.isfinite(own)] for name, own in values.items()}
    return {name: np.quantile(own, [0.01, 0.99], method="nearest").tolist() for name, own in finite.items() if len(own)}


def _hits(table: pa.Table, added: Sequence[str]) -> dict[str, int]:
    benchmark = CONTAMINATION_LABELS[0]
    counts = table[benchmark].drop_null().value_counts().to_pylist() if benchmark in added else []
    return {row["values"]: row["counts"] for row in counts}


@step(version=8)
def filtered(
    work: WorkFolder,
    key: str,
    shard: LanguageShard,
    signals: Signals,
    rules: list[Rule],
    cutoffs: list[Cutoff],
    usual: list[str],
    added: list[Added],
) -> Filtered:
    """`usual` are the built-in signals that any source has."""
    verdicts, names = judge(work, shard, signals, rules, cutoffs), [column.name for column in added]
    table, reasons, source = _padded(verdicts.edited, usual, added), verdicts.reasons, shard.source_name
    judged = {"language": pa.repeat(shard.language, len(table)), "reason": reasons, "is_empty": verdicts.is_empty}
    measured = with_source_name(pa.table({"id": table["id"]} | _measures(table, names) | judged), source)
    gone = table.drop_columns("text").filter(~verdicts.kept)
    drops = write_dropped(work, key, gone, source, stage="filter", reason=reasons.drop_null(), language=shard.language)

    kept = table.filter(verdicts.kept)
    present = set(verdicts.table.column_names)
    entities = [entity for entity in PII_KINDS if pii_signal(entity) in present]
    inputs, counts = np.unique(kept["input"].to_numpy(), return_counts=True)
    entry = Kept(
        kept=len(kept),
        file=work.store_table(f"{key}.parquet", _published(kept, names, source)) if len(kept) else None,
        numbers=work.store_table(f"{key}.kept.parquet", kept.select(["document"])) if len(kept) else None,
        span=list(pc.min_max(kept["document"]).as_py().values()),
        signals=work.store_table(f"{key}.signals.parquet", measured),
        added=added,
        kept_by_input=list(zip(inputs.tolist(), counts.tolist(), strict=True)),
        infinite_fields=[
            name for name, column in input_fields(kept, _reserved(kept, names, source)).items() if has_infinity(column)
        ],
        ranges=_usual_ranges(table, added),
        benchmark_hits=_hits(table, names),
        pii={entity: pc.sum(kept[pii_signal(entity)]).as_py() or 0 for entity in entities},
        chats=len(kept) - kept[TURNS].null_count if TURNS in kept.column_names else None,
    )
    return Filtered(entry, drops, len(kept), len(gone))


def run(job: Job) -> Result:
    shards, signals = shards_and_signals(job)
    recipes, cutoffs, pieces = job.recipes, job.read(Cutoff), []
    sections = ("language", "quality", "pii", "toxicity")
    usual = [
        name
        for one in sections
        if any(getattr(own, one) for own in recipes.values())
        for name in SIGNALS_BY_SECTION[one]
    ]
    for shard, own in zip(shards, signals, strict=True):
        rules = rules_for(recipes[shard.source_name], shard.language)
        ranks = [cutoff for cutoff in cutoffs if cutoff.source_name == shard.source_name]
        pieces.append(filtered(shard, own, rules, ranks, usual, added_columns(job, own.added)))
    results = job.compute("shards", pieces)
    job.add(Kept, [result.entry for result in results])
    job.add(Drops, [result.drops for result in results])
    return {"kept": sum(result.kept for result in results), "dropped": sum(result.dropped for result in results)}
