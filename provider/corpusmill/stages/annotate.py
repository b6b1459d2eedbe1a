"""annotate: side files of signals and of spans to cut or redact. It drops nothing, so no threshold reruns it."""

import pyarrow as pa

from corpusmill.stages import plan as planning
from corpusmill.stages import split
from corpusmill.stages.job import Job
from corpusmill.stages.models import name_finder, scorer
from corpusmill.stages.plan import Plan
from corpusmill.stages.side_files import write_side_file
from corpusmill.stages.split import LanguageShard
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Piece, Result, step


@step(version=2)
def quality(work: Folder, key: str, shard: str, language: str, c4_cuts: bool, c4_terminal_punctuation: bool) -> Result:
    from corpusmill.text.quality.function_words import count_function_words
    from corpusmill.text.quality.measure import measure_quality

    def measure(texts: pa.Array) -> pa.Table:
        signals = measure_quality(texts, c4_cuts=c4_cuts, c4_terminal_punctuation=c4_terminal_punctuation)
        return signals.append_column("function_word_count", count_function_words(texts, language))

    return write_side_file(work, key, shard, measure)


@step(version=2)
def pii(
    work: Folder,
    key: str,
    shard: str,
    entities: tuple[str, ...],
    language: str,
    recognizers: str,
    names: dict[str, str] | None,
) -> Result:
    from corpusmill.text.pii.find import find_pii

    find_names = name_finder(**names) if names else None
    return write_side_file(work, key, shard, lambda texts: find_pii(texts, entities, language, find_names))


@step(version=1)
def toxicity(work: Folder, key: str, shard: str, model: str, label: str) -> Result:
    from corpusmill.text.toxicity import measure_toxicity

    return write_side_file(work, key, shard, lambda texts: measure_toxicity(texts, scorer(work.location, model, label)))


def scores_toxicity(job: Job, language: str) -> bool:
    """With language identification off, the user vouches for the language."""
    recipe = job.recipe
    return recipe.toxicity is not None and (recipe.language is None or language in recipe.toxicity.languages)


def names_model(job: Job, plan: Plan, language: str) -> dict[str, str] | None:
    """With language identification off, the first model reads everything."""
    models: dict[str, dict[str, str]] = plan.models.get("names", {})
    if job.recipe.language is None and job.recipe.pii and job.recipe.pii.names:
        language = next(iter(job.recipe.pii.names))
    return models.get(language)


def pieces(job: Job, plan: Plan, shard: LanguageShard) -> dict[str, Piece]:
    """By the section of the recipe that asks for each."""
    recipe, found = job.recipe, {}
    if recipe.quality:
        cuts = "c4" in recipe.quality.rules
        found["quality"] = quality(shard.file, shard.language, cuts, cuts and recipe.quality.c4_terminal_punctuation)
    if recipe.pii:
        names = names_model(job, plan, shard.language)
        found["pii"] = pii(shard.file, recipe.pii.entities, shard.language, plan.models["pii"], names)
    if recipe.toxicity and scores_toxicity(job, shard.language):
        found["toxicity"] = toxicity(shard.file, plan.models["toxicity"], recipe.toxicity.label)
    return found


def all_pieces(job: Job, plan: Plan, shards: list[LanguageShard]) -> list[Piece]:
    return [piece for shard in shards for piece in pieces(job, plan, shard).values()]


def run(job: Job) -> Result:
    plan = planning.load(job)
    shards = split.own_shards(job, plan)
    job.compute("side files", all_pieces(job, plan, shards))
    return {"documents": sum(shard.documents for shard in shards)}
