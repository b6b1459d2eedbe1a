"""annotate: side files of signals and of spans to cut or redact. It drops nothing, so no threshold reruns it."""

from corpusmill.stages import plan as planning
from corpusmill.stages import split
from corpusmill.stages.job import Job
from corpusmill.stages.models import scorer
from corpusmill.stages.plan import Plan
from corpusmill.stages.side_files import write_side_file
from corpusmill.stages.split import LanguageShard
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Piece, Result, step


@step(version=1)
def quality(work: Folder, key: str, shard: str, c4_cuts: bool, c4_terminal_punctuation: bool) -> Result:
    from corpusmill.text.quality.measure import measure_quality

    return write_side_file(
        work,
        key,
        shard,
        lambda texts: measure_quality(texts, c4_cuts=c4_cuts, c4_terminal_punctuation=c4_terminal_punctuation),
    )


@step(version=1)
def pii(work: Folder, key: str, shard: str, entities: tuple[str, ...], language: str, recognizers: str) -> Result:
    from corpusmill.text.pii.find import find_pii

    return write_side_file(work, key, shard, lambda texts: find_pii(texts, entities, language))


@step(version=1)
def toxicity(work: Folder, key: str, shard: str, model: str, label: str) -> Result:
    from corpusmill.text.toxicity import measure_toxicity

    return write_side_file(work, key, shard, lambda texts: measure_toxicity(texts, scorer(work.location, model, label)))


def scores_toxicity(job: Job, language: str) -> bool:
    """With language identification off, the user vouches for the language."""
    recipe = job.recipe
    return recipe.toxicity is not None and (recipe.language is None or language in recipe.toxicity.languages)


def pieces(job: Job, plan: Plan, shard: LanguageShard) -> dict[str, Piece]:
    """By the section of the recipe that asks for each."""
    recipe, found = job.recipe, {}
    if recipe.quality:
        cuts = "c4" in recipe.quality.rules
        found["quality"] = quality(shard.file, cuts, cuts and recipe.quality.c4_terminal_punctuation)
    if recipe.pii:
        found["pii"] = pii(shard.file, recipe.pii.entities, shard.language, plan.models["pii"])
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
