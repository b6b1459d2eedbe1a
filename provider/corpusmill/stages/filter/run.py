"""filter: applies the rules' bounds to the signals, and the spans to the text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.extensions.columns import field_names, input_fields
from corpusmill.formats.jsonl_output import has_infinity
from corpusmill.formats.mixed import MARK, is_mixed
from corpusmill.recipe.added_signals import CONTAMINATION_LABELS, Added
from corpusmill.recipe.filtering import rules_for
from corpusmill.recipe.rules import Rule
from corpusmill.recipe.signals import PII_KINDS, SECTION_OF_SIGNAL, pii_signal
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result, step
from corpusmill.stages.shared.dropped import write_dropped
from corpusmill.stages.shared.entries import Drops, Kept, LanguageShard, Signals
from corpusmill.stages.shared.verdicts import added_columns, judge, shards_and_signals
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Filtered:
    entry: Kept
    drops: Drops
    kept: int
    dropped: int


def _measures(table: pa.Table, added: Sequence[str]) -> dict[str, pa.ChunkedArray]:
    names = "source_file", "source_position", *SECTION_OF_SIGNAL, *added
    return {name: table[name] for name in names if name in table.column_names}


def _published(table: pa.Table, added: Sequence[str]) -> pa.Table:
    first = {"id": table["id"], "text": table["text"].cast(pa.string())}
    columns = first | input_fields(table, added) | _measures(table, added)
    marks = {name: MARK for name, stored in field_names(table, added).items() if is_mixed(table[stored].type)}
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


@step(version=7)
def filtered(
    work: WorkFolder, key: str, shard: LanguageShard, signals: Signals, rules: list[Rule], added: list[Added]
) -> Filtered:
    verdicts, names = judge(work, shard, signals, rules), [column.name for column in added]
    table, reasons = verdicts.table, verdicts.reasons
    judged = {"language": pa.repeat(shard.language, len(table)), "reason": reasons, "is_empty": verdicts.is_empty}
    measured = pa.table({"id": table["id"]} | _measures(table, names) | judged)
    gone = table.drop_columns("text").filter(~verdicts.kept)
    drops = write_dropped(work, key, gone, stage="filter", reason=reasons.drop_null(), language=shard.language)

    kept = table.set_column(table.column_names.index("text"), "text", verdicts.edited).filter(verdicts.kept)
    entities = [entity for entity in PII_KINDS if pii_signal(entity) in kept.column_names]
    inputs, counts = np.unique(kept["input"].to_numpy(), return_counts=True)
    entry = Kept(
        kept=len(kept),
        file=work.store_table(f"{key}.parquet", _published(kept, names)) if len(kept) else None,
        numbers=work.store_table(f"{key}.kept.parquet", kept.select(["document"])) if len(kept) else None,
        span=list(pc.min_max(kept["document"]).as_py().values()),
        signals=work.store_table(f"{key}.signals.parquet", measured),
        added=added,
        kept_by_input=list(zip(inputs.tolist(), counts.tolist(), strict=True)),
        infinite_fields=[name for name, column in input_fields(kept, names).items() if has_infinity(column)],
        ranges=_usual_ranges(table, added),
        benchmark_hits=_hits(table, names),
        pii={entity: pc.sum(kept[pii_signal(entity)]).as_py() or 0 for entity in entities},
    )
    return Filtered(entry, drops, len(kept), len(gone))


def run(job: Job) -> Result:
    shards, signals = shards_and_signals(job)
    pieces = [
        filtered(shard, own, rules_for(job.recipe, shard.language), added_columns(job, own.added))
        for shard, own in zip(shards, signals, strict=True)
    ]
    results = job.compute("shards", pieces)
    job.add(Kept, [result.entry for result in results])
    job.add(Drops, [result.drops for result in results])
    return {"kept": sum(result.kept for result in results), "dropped": sum(result.dropped for result in results)}
