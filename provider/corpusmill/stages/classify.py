"""classify: costly models score the documents that the other rules keep. Their scores outlast a new threshold."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.recipe.filtering import rules_for
from corpusmill.recipe.rules import Rule
from corpusmill.stages import annotate, split
from corpusmill.stages import plan as planning
from corpusmill.stages.applying import apply
from corpusmill.stages.interface import Use
from corpusmill.stages.job import Job
from corpusmill.stages.judging import Evidence, judge
from corpusmill.stages.language_shards import LanguageShard
from corpusmill.stages.plan import Plan
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Piece, Result, fingerprint, step


def _memory(shard: LanguageShard, use: Use) -> str:
    return f"known_scores/{fingerprint(shard, use)}"


def _no_scores(use: Use) -> pa.Table:
    columns = {"row": pa.int64(), f"{use.prefix}score": pa.float64(), f"{use.prefix}label": pa.string()}
    return pa.schema(columns).empty_table()


def _write(work: Folder, key: str, known: pa.Table, wanted: pa.Array) -> None:
    """`wanted` has each row's number, or null. So a side file is the same whatever earlier runs have scored."""
    rows = pc.index_in(wanted, known["row"].combine_chunks())
    work.write_table(f"{key}.parquet", known.drop_columns("row").take(rows))


@step(version=1)
def scores(work: Folder, key: str, shard: LanguageShard, use: Use, evidence: Evidence, rules: list[Rule]) -> Result:
    """The one step that rewrites a file. Any version of it holds only right scores, so runs may race for it."""
    verdicts, memory = judge(work, shard, evidence, rules), f"{_memory(shard, use)}.parquet"
    try:
        known = work.read_table(memory)
    except FileNotFoundError:
        known = _no_scores(use)
    new = np.setdiff1d(np.flatnonzero(verdicts.kept), known["row"].to_numpy())
    if len(new):
        found = apply(work, key, use, shard.file, verdicts.table.select(["text"]).take(new))
        known = pa.concat_tables([known, found.add_column(0, "row", pa.array(new))])
        work.write_table(memory, known)
    _write(work, key, known, pa.array(np.arange(shard.documents), mask=~verdicts.kept))
    return {"scored": len(new)}


@step(version=1)
def unscored(work: Folder, key: str, shard: LanguageShard, use: Use) -> Result:
    _write(work, key, _no_scores(use), pa.nulls(shard.documents, pa.int64()))
    return {"scored": 0}


def _pieces(job: Job, plan: Plan, name: str, shards: list[LanguageShard], found: list[Evidence]) -> list[Piece]:
    recipe, use = job.recipe, plan.classifiers[name]
    languages, costly = recipe.classifiers[name].languages, {f"{other}_score" for other in recipe.classifiers}
    pieces = []
    for shard, evidence in zip(shards, found, strict=True):
        # With language identification off, the user vouches for the language.
        if recipe.language and languages is not None and shard.language not in languages:
            pieces.append(unscored(shard, use))
            continue
        cheap = [rule for rule in rules_for(recipe, shard.language) if rule.signal not in costly]
        pieces.append(scores(shard, use, evidence, cheap))
        job.needed.add(_memory(shard, use))
    return pieces


def evidence(job: Job, plan: Plan, shards: list[LanguageShard]) -> list[Evidence]:
    """All that was found in each shard, by this stage and the earlier ones."""
    cheap = annotate.evidence(job, plan, shards)
    scored = [_pieces(job, plan, name, shards, cheap) for name in job.recipe.classifiers]
    job.require("classify", [piece for pieces in scored for piece in pieces])
    return [
        replace(found, side_files=[*found.side_files, *(f"{piece.key}.parquet" for piece in pieces)])
        for found, *pieces in zip(cheap, *scored, strict=True)
    ]


def run(job: Job) -> Result:
    plan = planning.load(job)
    shards = split.own_shards(job, plan)
    cheap, scored = annotate.evidence(job, plan, shards), 0
    for name, classifier in job.recipe.classifiers.items():
        gpus = float(job.has_gpus) if classifier.gpus is None else classifier.gpus
        missing = job.missing(_pieces(job, plan, name, shards, cheap))
        results = job.compute("shards", missing, gpus if classifier.kind == "onnx" else 0)
        scored += sum(result["scored"] for result in results)
    return {"scored": scored}
