"""filter: applies the rules' bounds to the signals, and the spans to the text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.formats.jsonl_output import has_infinity
from corpusmill.formats.mixed import MARK, is_mixed
from corpusmill.recipe.added_signals import CONTAMINATION_LABELS, Added
from corpusmill.recipe.filtering import rules_for
from corpusmill.recipe.rules import Rule
from corpusmill.recipe.signals import PII_KINDS, SECTION_OF_SIGNAL, pii_signal
from corpusmill.stages import classify, split
from corpusmill.stages import plan as planning
from corpusmill.stages.columns import field_names, input_fields
from corpusmill.stages.dropped import write_dropped
from corpusmill.stages.job import Job
from corpusmill.stages.judging import Evidence, judge
from corpusmill.stages.language_shards import LanguageShard
from corpusmill.stages.plan import Plan
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Piece, Result, step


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


@step(version=6)
def filtered(
    work: Folder, key: str, shard: LanguageShard, evidence: Evidence, rules: list[Rule], added: list[Added]
) -> Result:
    verdicts, names = judge(work, shard, evidence, rules), [column.name for column in added]
    table, reasons = verdicts.table, verdicts.reasons
    judged = {"language": pa.repeat(shard.language, len(table)), "reason": reasons, "is_empty": verdicts.is_empty}
    work.write_table(f"{key}.signals.parquet", pa.table({"id": table["id"]} | _measures(table, names) | judged))
    gone = table.drop_columns("text").filter(~verdicts.kept)
    drops = write_dropped(work, key, gone, stage="filter", reason=reasons.drop_null(), language=shard.language)

    kept = table.set_column(table.column_names.index("text"), "text", verdicts.edited).filter(verdicts.kept)
    if len(kept):
        work.write_table(f"{key}.parquet", _published(kept, names))
        work.write_table(f"{key}.kept.parquet", kept.select(["document"]))
    entities = [entity for entity in PII_KINDS if pii_signal(entity) in kept.column_names]
    return {
        "file": f"{key}.parquet",
        "kept": len(kept),
        "dropped": len(gone),
        "kept_file": f"{key}.kept.parquet",
        "signals_file": f"{key}.signals.parquet",
        "span": list(pc.min_max(kept["document"]).as_py().values()),
        "kept_by_input": np.transpose(np.unique(kept["input"].to_numpy(), return_counts=True)).tolist(),
        "infinite_fields": [name for name, column in input_fields(kept, names).items() if has_infinity(column)],
        "ranges": _usual_ranges(table, added),
        "benchmark_hits": _hits(table, names),
        "pii": {entity: pc.sum(kept[pii_signal(entity)]).as_py() or 0 for entity in entities},
        "drops": drops,
    }


def pieces(job: Job, plan: Plan, shards: list[LanguageShard]) -> list[Piece]:
    added = plan.added(job.recipe)
    return [
        filtered(shard, evidence, rules_for(job.recipe, shard.language), added)
        for shard, evidence in zip(shards, classify.evidence(job, plan, shards), strict=True)
    ]


def run(job: Job) -> Result:
    plan = planning.load(job)
    shards = split.own_shards(job, plan)
    kept = sum(result["kept"] for result in job.compute("shards", pieces(job, plan, shards)))
    return {"kept": kept, "dropped": sum(shard.documents for shard in shards) - kept}
