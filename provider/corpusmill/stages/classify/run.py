"""classify: costly models score the documents that the other rules keep. Their scores outlast a new threshold."""

from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.extensions.applying import apply
from corpusmill.extensions.interface import PinnedStage
from corpusmill.recipe.filtering import rules_for
from corpusmill.recipe.rules import Rule
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Piece, Result, step
from corpusmill.runtime.row_cache import RowCache, in_order, unknown_rows
from corpusmill.runtime.row_keys import ROW_KEY, row_keys
from corpusmill.stages.shared.entries import LanguageShard, Signals
from corpusmill.stages.shared.verdicts import judge, shards_and_signals
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Scores:
    file: File
    scored: int = 0
    known: File | None = None
    """Also has the scores of documents that other rules have let through, for a later run."""


def _no_scores(model: PinnedStage) -> pa.Table:
    return pa.schema({f"{model.prefix}score": pa.float64(), f"{model.prefix}label": pa.string()}).empty_table()


@step(version=2)
def scores(
    work: WorkFolder,
    key: str,
    shard: LanguageShard,
    model: PinnedStage,
    signals: Signals,
    rules: list[Rule],
    cache: RowCache,
) -> Scores:
    """The side file has only the scores that these rules ask for, so it does not depend on earlier runs."""
    verdicts = judge(work, shard, signals, rules)
    texts = verdicts.table.select(["text"])
    keys = row_keys(texts)
    known = [_no_scores(model).append_column(ROW_KEY, keys[:0]), *cache.known(work, keys)]
    unknown = unknown_rows(keys, known)
    if len(new := unknown[verdicts.kept[unknown]]):
        known.append(apply(work, key, model, shard, texts.take(new)).append_column(ROW_KEY, keys.take(new)))
    all_known = work.store_table(f"{key}.known.parquet", pa.concat_tables(known))
    cache.remember(work, [all_known])
    wanted = in_order(pc.if_else(verdicts.kept, keys, None), known).drop_columns(ROW_KEY)
    return Scores(work.store_table(f"{key}.parquet", wanted), len(new), all_known)


@step(version=2)
def unscored(work: WorkFolder, key: str, shard: LanguageShard, model: PinnedStage) -> Scores:
    return Scores(work.store_table(f"{key}.parquet", _no_scores(model).take(pa.nulls(shard.documents, pa.int64()))))


def _piece(job: Job, model: PinnedStage, shard: LanguageShard, signals: Signals) -> Piece[Scores]:
    recipe = job.recipe
    languages, costly = recipe.classifiers[model.name].languages, {f"{name}_score" for name in recipe.classifiers}
    # With language identification off, the user vouches for the language.
    if recipe.language and languages is not None and shard.language not in languages:
        return unscored(shard, model)
    cheap = [rule for rule in rules_for(recipe, shard.language) if rule.signal not in costly]
    return scores(shard, model, signals, cheap, RowCache.of(job, shard, scores, model))


def run(job: Job) -> Result:
    shards, signals = shards_and_signals(job)
    models, by_model, scored = [PinnedStage(**model) for model in job.pinned["classifiers"]], [], []
    for model in models:
        settings = job.recipe.classifiers[model.name]
        gpus = float(job.run.has_gpus) if settings.gpus is None else settings.gpus
        pieces = list(map(partial(_piece, job, model), shards, signals))
        by_model.append(
            job.compute("shards", pieces, gpus if settings.kind == "onnx" else 0, lambda one: scored.append(one.scored))
        )
    job.add(Signals, [Signals([one.file for one in own]) for own in zip(*by_model, strict=True)])
    return {"scored": sum(scored)}
