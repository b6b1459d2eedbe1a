"""classify: costly models score the documents that the other rules keep. Their scores outlast a new threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.extensions.applying import apply
from corpusmill.extensions.interface import PinnedStage
from corpusmill.recipe.filtering import rules_for
from corpusmill.recipe.llm import own_models
from corpusmill.recipe.rules import Rule
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Piece, Result, step
from corpusmill.runtime.row_cache import RowCache, in_order, unknown_rows
from corpusmill.runtime.row_keys import ROW_KEY, row_keys
from corpusmill.runtime.workers import Actors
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
    languages, costly = own_models(recipe)[model.name].languages, {f"{name}_score" for name in recipe.classifiers}
    # With language identification off, the user vouches for the language.
    if recipe.language and languages is not None and shard.language not in languages:
        return unscored(shard, model)
    cheap = [rule for rule in rules_for(recipe, shard.language) if rule.signal not in costly]
    return scores(shard, model, signals, cheap, RowCache.of(job, shard, scores, model))


def _score(job: Job, shards: Sequence[tuple[LanguageShard, Signals]], scored: list[int]) -> list[Signals]:
    """The shards of one source."""
    files: list[list[File]] = [[] for _ in shards]
    for model in (PinnedStage(**model) for model in job.pinned.get("classifiers", ())):
        settings = own_models(job.recipe)[model.name]
        gpus = (float(job.run.has_gpus) if settings.gpus is None else settings.gpus) if settings.kind == "onnx" else 0
        pieces = [_piece(job, model, *shard) for shard in shards]
        results = job.compute("shards", pieces, gpus, lambda one: scored.append(one.scored), Actors())
        for own, one in zip(files, results, strict=True):
            own.append(one.file)
    return list(map(Signals, files))


def run(job: Job) -> Result:
    scored: list[int] = []
    by_source = groupby(zip(*shards_and_signals(job), strict=True), lambda pair: pair[0].source_name)
    job.add(Signals, [entry for name, own in by_source for entry in _score(job.of(name), list(own), scored)])
    return {"scored": sum(scored)}
