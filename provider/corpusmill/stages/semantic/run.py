"""semantic_dedup: drops the documents whose embedding is close to that of an earlier survivor."""

from dataclasses import replace
from itertools import chain, pairwise
from math import ceil

import numpy as np

from corpusmill.recipe.dedup_settings import Semantic, is_exempt
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Piece, Result, step
from corpusmill.runtime.row_cache import RowCache, find_predecessors, sample_of
from corpusmill.runtime.workers import Actors
from corpusmill.stages.semantic.model import PinnedModel, model_of
from corpusmill.stages.semantic.search import close_pairs
from corpusmill.stages.semantic.vectors import Embedded, LanguageChoice, ShardPart, embeddings
from corpusmill.stages.shared.close_pairs import drop_close_pairs
from corpusmill.stages.shared.duplicates import duplicates_of_shards
from corpusmill.stages.shared.entries import Ingested, IngestedShard, Languages, Uncompared, languages_of, shards_of
from corpusmill.stages.shared.groups import ShardGroups
from corpusmill.stages.shared.signatures import digest_halves
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder

DOCUMENTS_PER_PIECE = 10_000
# A transformer needs minutes for a shard. In parts, a small input keeps all cores busy, and a crash loses little.
_STORED_BYTES_PER_PIECE = 1 << 19


@step(version=1)
def part_samples(work: WorkFolder, key: str, keys: File, bounds: list[int]) -> list[str]:
    hashes = digest_halves(work.load_table(keys, ["digest"]))[:, 0].astype(np.uint32)
    return [sample_of(hashes[start:stop]) for start, stop in pairwise(bounds)]


def _bounds(shard: IngestedShard, model: PinnedModel) -> list[int]:
    by_size = 0 if model.is_static else shard.file.size / _STORED_BYTES_PER_PIECE
    count = min(ceil(max(shard.documents / DOCUMENTS_PER_PIECE, by_size)), shard.documents)
    return [shard.documents * number // count for number in range(count + 1)]


def _parts(job: Job, shards: list[IngestedShard], model: PinnedModel) -> list[list[ShardPart]]:
    """Of each shard. They name the parts of earlier runs that they overlap, so an edited file is not embedded anew."""
    bounds = [_bounds(shard, model) for shard in shards]
    parts = [[ShardPart(shard, *rows) for rows in pairwise(own)] for shard, own in zip(shards, bounds, strict=True)]
    samples = job.compute("shards", [part_samples(shard.keys, own) for shard, own in zip(shards, bounds, strict=True)])
    earlier = find_predecessors(job, dict(zip((one.identity for one in chain(*parts)), chain(*samples), strict=True)))
    return [[replace(part, predecessors=earlier[part.identity]) for part in own] for own in parts]


def _pieces(job: Job, settings: Semantic, groups: ShardGroups, model: PinnedModel) -> list[Piece[Embedded]]:
    ingested = job.read(Ingested)
    shards, sources = shards_of(ingested), [group.source_name for group in ingested for _ in group.shards]
    languages, known = languages_of(ingested, job.read(Languages)), duplicates_of_shards(job, groups, len(shards))
    pieces = []
    for index, (parts, source) in enumerate(zip(_parts(job, shards, model), sources, strict=True)):
        recipe = job.recipes[source]
        if is_exempt(settings.exempt, source, recipe.code_files):
            continue
        # With language identification off, a user who names the model's languages vouches for the documents.
        usual = None if model.is_multilingual else ("en",)
        understood = (settings.languages if recipe.language else None) if settings.languages else usual
        choice = LanguageChoice(languages[index], recipe.language.keep if recipe.language else None, understood)
        for part in parts:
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
        "parts", _pieces(job, settings, groups, model), gpus, lambda one: computed.append(one.computed), Actors()
    )
    job.add(Uncompared, [Uncompared(sum(one.unreadable for one in embedded))])
    pairs = close_pairs(job, groups, embedded, settings.threshold)
    return drop_close_pairs(job, groups, pairs, job.stage.name, "semantic_duplicate") | {"embedded": sum(computed)}
