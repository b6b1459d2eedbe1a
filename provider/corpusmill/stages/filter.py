"""filter: applies the rules' bounds to the signals, and the spans to the text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.formats.records import FIELD
from corpusmill.recipe.filtering import rules_for
from corpusmill.recipe.rules import Rule
from corpusmill.recipe.signals import PII_KINDS, SECTION_OF_SIGNAL, SIGNALS_BY_SECTION, pii_signal
from corpusmill.stages import annotate, split
from corpusmill.stages import plan as planning
from corpusmill.stages.dropped import write_dropped
from corpusmill.stages.job import Job
from corpusmill.stages.plan import Plan
from corpusmill.stages.split import LanguageShard
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Piece, Result, step
from corpusmill.text.edits import apply_edits

_EMPTY = "empty"
_OUR_COLUMNS = {"id", "text", "language", "source_file", "source_position", *SECTION_OF_SIGNAL}


def breaks(rule: Rule, table: pa.Table, language: str) -> NDArray[np.bool_]:
    beyond = (pc.less if rule.side == "min" else pc.greater)(table[rule.signal], rule.limit)
    broken: NDArray[np.bool_] = beyond.fill_null(False).to_numpy()
    ascii_letters = table["ascii_letter_fraction"].to_numpy() if rule.english_only else None
    return np.asarray(broken & rule.holds_for(language, ascii_letters))


def _is_blank(texts: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(pc.or_(pc.utf8_is_space(texts), pc.equal(pc.binary_length(texts), 0)))


def _published(table: pa.Table) -> pa.Table:
    """An input field that is named like a column of ours is kept as `input_<name>`."""
    fields = [column.removeprefix(FIELD) for column in table.column_names if column.startswith(FIELD)]
    columns: dict[str, Any] = {"id": table["id"], "text": table["text"].cast(pa.string())}
    for field in fields:
        name = field
        while name.lower() in _OUR_COLUMNS or (name != field and name in fields):
            name = f"input_{name}"
        columns[name] = table[FIELD + field]
    ours = ("source_file", "source_position", *SECTION_OF_SIGNAL)
    return pa.table(columns | {name: table[name] for name in ours if name in table.column_names})


def _judged(table: pa.Table, language: str, reasons: pa.Array, is_empty: NDArray[np.bool_]) -> pa.Table:
    """Every document's signals and verdict, without its text."""
    verdicts = {"language": pa.repeat(language, len(table)), "reason": reasons, "is_empty": is_empty}
    names = "id", "source_file", "source_position", *SECTION_OF_SIGNAL
    return pa.table({name: table[name] for name in names if name in table.column_names} | verdicts)


@step(version=3)
def filtered(
    work: Folder,
    key: str,
    shard: LanguageShard,
    side_files: list[str],
    edit_files: list[str],
    null_signals: Sequence[str],
    rules: list[Rule],
) -> Result:
    table, edits = work.read_table(shard.file), []
    for file in side_files:
        side = work.read_table(file)
        for name in side.column_names:
            if name != "edits":
                table = table.append_column(name, side[name])
            elif file in edit_files:
                edits.append(side[name].combine_chunks())
    for name in null_signals:
        table = table.append_column(name, pa.nulls(len(table), pa.float64()))

    original = table["text"].combine_chunks()
    edited = apply_edits(original, edits)
    broken = [_is_blank(original), *(breaks(rule, table, shard.language) for rule in rules), _is_blank(edited)]
    reasons = pa.array([_EMPTY, *(rule.reason for rule in rules), _EMPTY])
    dropped = np.any(broken, axis=0)
    first_reasons = reasons.take(pa.array(np.argmax(broken, axis=0), mask=~dropped))
    work.write_table(f"{key}.signals.parquet", _judged(table, shard.language, first_reasons, broken[0] | broken[-1]))
    gone = table.drop_columns("text").filter(dropped)
    drops = write_dropped(work, key, gone, stage="filter", reason=first_reasons.drop_null(), language=shard.language)

    kept = table.set_column(table.column_names.index("text"), "text", edited).filter(~dropped)
    if len(kept):
        work.write_table(f"{key}.parquet", _published(kept))
        work.write_table(f"{key}.kept.parquet", kept.select(["document"]))
    entities = [entity for entity in PII_KINDS if pii_signal(entity) in kept.column_names]
    return {
        "file": f"{key}.parquet",
        "kept": len(kept),
        "dropped": len(gone),
        "kept_file": f"{key}.kept.parquet",
        "signals_file": f"{key}.signals.parquet",
        "span": list(pc.min_max(kept["document"]).as_py().values()),
        "kept_by_input": np.bincount(kept["input"].to_numpy()).tolist(),
        "pii": {entity: pc.sum(kept[pii_signal(entity)]).as_py() or 0 for entity in entities},
        "drops": drops,
    }


def pieces(job: Job, plan: Plan, shards: list[LanguageShard]) -> list[Piece]:
    job.require("annotate", annotate.all_pieces(job, plan, shards))
    recipe, found = job.recipe, []
    editing = ["quality", *(["pii"] if recipe.pii and recipe.pii.action != "annotate" else [])]
    for shard in shards:
        sides = {section: f"{piece.key}.parquet" for section, piece in annotate.pieces(job, plan, shard).items()}
        edit_files = [sides[section] for section in editing if section in sides]
        unscored = SIGNALS_BY_SECTION["toxicity"] if recipe.toxicity and "toxicity" not in sides else ()
        found.append(filtered(shard, list(sides.values()), edit_files, unscored, rules_for(recipe, shard.language)))
    return found


def run(job: Job) -> Result:
    plan = planning.load(job)
    shards = split.own_shards(job, plan)
    kept = sum(result["kept"] for result in job.compute("shards", pieces(job, plan, shards)))
    return {"kept": kept, "dropped": sum(shard.documents for shard in shards) - kept}
