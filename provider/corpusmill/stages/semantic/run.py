"""semantic_dedup: drops the documents whose embedding is close to that of an earlier survivor."""

from itertools import pairwise
from math import ceil

import numpy as np

from corpusmill.recipe.dedup_settings import Semantic
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Piece, Result
from corpusmill.runtime.row_cache import RowCache
from corpusmill.stages.semantic.model import PinnedModel, model_of
from corpusmill.stages.semantic.search import close_pairs
from corpusmill.stages.semantic.vectors import Embedded, LanguageChoice, ShardPart, embeddings
from corpusmill.stages.shared.close_pairs import drop_close_pairs
from corpusmill.stages.shared.duplicates import duplicates_of_shards
from corpusmill.stages.shared.entries import Ingested, IngestedShard, Languages, Uncompared, languages_of, shards_of
from corpusmill.stages.shared.groups import ShardGroups

DOCUMENTS_PER_PIECE = 10_000
# A transformer needs minutes for a shard. In parts, a small input keeps all cores busy, and a crash loses little.
_STORED_BYTES_PER_PIECE = 1 << 19


def _parts(shard: IngestedShard, model: PinnedModel) -> list[ShardPart]:
    wanted = max(
        shard.documents / DOCUMENTS_PER_PIECE, 0 if model.is_static else shard.file.size / _STORED_BYTES_PER_PIECE
    )
    bounds = np.linspace(0, shard.documents, min(ceil(wanted), shard.documents) + 1).astype(int).tolist()
    return [ShardPart(shard, start, stop) for start, stop in pairwise(bounds)]


def _pieces(job: Job, settings: Semantic, groups: ShardGroups, model: PinnedModel) -> list[Piece[Embedded]]:
    ingested = job.read(Ingested)
    shards, sources = shards_of(ingested), [group.source_name for group in ingested for _ in group.shards]
    languages, known = languages_of(ingested, job.read(Languages)), duplicates_of_shards(job, groups, len(shards))
    pieces = []
    for index, (shard, source) in enumerate(zip(shards, sources, strict=True)):
        recipe = job.recipes[source]
        if settings.exempts(source, recipe.code_files):
            continue
        # With language identification off, a user who names the model's languages vouches for the documents.
        usual = None if model.is_multilingual else ("en",)
        understood = (settings.languages if recipe.language else None) if settings.languages else usual
        choice = LanguageChoice(languages[index], recipe.language.keep if recipe.language else None, understood)
        for part in _parts(shard, model):
            cache = RowCache.of(job, part, embeddings, model)
            pieces.append(embeddings(part, index, choice, known[index], model, cache))
    return pieces


def run(job: Job) -> Result:
    assert job.recipe.dedup and job.recipe.dedup.semantic
    settings = job.recipe.dedup.semantic
    model, groups = (
        model_of(job, settings.static),
        ShardGroups.of([one.documents for one in shards_of(job.read(Ingested))]),
    )
    gpus = 0 if model.is_static else float(job.run.has_gpus) if settings.gpus is None else settings.gpus
    computed: list[int] = []
    embedded = job.compute(
        "parts", _pieces(job, settings, groups, model), gpus, lambda one: computed.append(one.computed)
    )
    job.add(Uncompared, [Uncompared(sum(one.unreadable for one in embedded))])
    pairs = close_pairs(job, groups, embedded, settings.threshold)
    return drop_close_pairs(job, groups, pairs, job.stage.name, "semantic_duplicate") | {"embedded": sum(computed)}
