"""annotate: side files of signals and of spans to cut or redact. It drops nothing, so no threshold reruns it."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from corpusmill.extensions.applying import apply, read_documents
from corpusmill.extensions.interface import PinnedStage, pin_function
from corpusmill.extensions.models import is_tagger
from corpusmill.extensions.user_stages import user_stages_in
from corpusmill.recipe.added_signals import PERPLEXITY, requested_pii_signals
from corpusmill.recipe.signals import SIGNALS_BY_SECTION
from corpusmill.runtime.declaration import POD_PREFIX
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Piece, Result, step
from corpusmill.runtime.row_cache import RowCache
from corpusmill.runtime.row_keys import row_keys
from corpusmill.runtime.workers import Actors
from corpusmill.stages.annotate import annotators, containers, perplexity, toxicity
from corpusmill.stages.shared.coverage import names_model, scores_toxicity
from corpusmill.stages.shared.entries import LanguageShard, Signals
from corpusmill.stages.shared.side_files import SideFile
from corpusmill.stages.shared.verdicts import own_shards
from corpusmill.store.work import WorkFolder


@step(version=2)
def annotations(work: WorkFolder, key: str, shard: LanguageShard, stage: PinnedStage, cache: RowCache) -> SideFile:
    documents = read_documents(work, shard.file, shard.language, stage)
    table, computed = cache.complete(work, row_keys(documents), documents, partial(apply, work, key, stage, shard))
    file = work.store_table(f"{key}.parquet", table)
    cache.remember(work, [file])
    return SideFile(file, computed)


def _user_stages(job: Job) -> list[PinnedStage]:
    return [stage for stage in user_stages_in(job.pinned) if not stage.edits_text]


def _stages(job: Job, language: str) -> list[tuple[PinnedStage, bool]]:
    """Each with whether `filter` applies its spans."""
    recipe, pinned, stages = job.recipe, job.pinned, []
    if recipe.quality:
        cuts = "c4" in recipe.quality.rules
        punctuation = cuts and recipe.quality.c4_terminal_punctuation
        stages.append((pin_function(annotators.quality, c4_cuts=cuts, c4_terminal_punctuation=punctuation), True))
        own = {"code": annotators.code, "chat": annotators.chat}
        stages += [(pin_function(function), False) for name, function in own.items() if name in recipe.quality.rules]
    if recipe.pii:
        names, libraries = names_model(job, language), pinned["pii"]["libraries"]
        if names and is_tagger(names):
            pii = pin_function(annotators.tagged_pii, names, libraries, entities=recipe.pii.entities)
        else:
            pii = pin_function(annotators.pii, depends_on=libraries, entities=recipe.pii.entities, names=names)
        pii = replace(pii, signals=(*pii.signals, *requested_pii_signals(recipe)))
        stages.append((pii, recipe.pii.action != "annotate"))
    if recipe.toxicity and scores_toxicity(job, language):
        stages.append((toxicity.stage_for(job, recipe.toxicity), False))
    if scoring := perplexity.stage_for(job, language):
        stages.append((scoring, False))
    return stages + [(stage, False) for stage in _user_stages(job)]


def _null_signals(job: Job, language: str) -> list[str]:
    """Those of the models that do not read this language."""
    recipe = job.recipe
    unscored = SIGNALS_BY_SECTION["toxicity"] if recipe.toxicity and not scores_toxicity(job, language) else ()
    return [*unscored, *([PERPLEXITY] if recipe.perplexity and not perplexity.stage_for(job, language) else [])]


def _pieces(job: Job, shard: LanguageShard) -> list[tuple[Piece[SideFile], bool]]:
    def piece(stage: PinnedStage, given: LanguageShard) -> Piece[SideFile]:
        return annotations(given, stage, RowCache.of(job, shard, annotations, stage))

    pieces = [(piece(stage, shard), edits) for stage, edits in _stages(job, shard.language)]
    if search := job.recipe.decontaminate:
        items = {"items": job.pinned["benchmarks"]["file"]}
        stage = pin_function(annotators.decontaminate, items, ngram=search.ngram, min_words=search.min_words)
        # A question that many pages copy is boilerplate, and its answer would stay.
        pieces.append((piece(stage, replace(shard, file=shard.uncut or shard.file)), False))
    return pieces


def _computed(job: Job, pieces: list[Piece[SideFile]]) -> dict[str, SideFile]:
    """By their keys. Each large model gets a pool of actors in turn, so that no process holds two."""
    by_model = defaultdict(list)
    for piece in pieces:
        stage = piece.args[1]
        by_model[tuple(stage.files.values()) if "config" in stage.files or PERPLEXITY in stage.signals else ()].append(
            piece
        )
    written: dict[str, SideFile] = {}
    for files, own in by_model.items():
        results = job.compute("side files", own, actors=Actors() if files else None)
        written |= {piece.key: result for piece, result in zip(own, results, strict=True)}
    return written


def run(job: Job) -> Result:
    shards = own_shards(job)
    sources = job.by_source()
    pieces = [_pieces(sources[shard.source_name], shard) for shard in shards]
    written = _computed(job, [piece for own in pieces for piece, _ in own])
    contained = {name: containers.side_files(job, name, shards) for name in job.recipe.containers}
    entries = []
    for index, shard in enumerate(shards):
        files = [(written[piece.key].file, edits) for piece, edits in pieces[index]]
        theirs = {name: results[index] for name, results in contained.items()}
        entries.append(
            Signals(
                files=[*(file for file, _ in files), *(side.file for side in theirs.values() if side)],
                edits=[file for file, edits in files if edits],
                null_signals=_null_signals(sources[shard.source_name], shard.language),
                waits_for=[POD_PREFIX + name for name, side in theirs.items() if side is None],
            )
        )
    job.add(Signals, entries)
    pending = {name: results.count(None) for name, results in contained.items() if containers.has_pod(job, name)}
    return {"documents": sum(shard.documents for shard in shards), **({"pending": pending} if pending else {})}
