"""annotate: side files of signals and of spans to cut or redact. It drops nothing, so no threshold reruns it."""

from dataclasses import replace

from corpusmill.recipe.added_signals import requested_pii_signals
from corpusmill.recipe.models import PROFANITY_CHECK
from corpusmill.recipe.signals import SIGNALS_BY_SECTION
from corpusmill.stages import annotators, containers, split
from corpusmill.stages import plan as planning
from corpusmill.stages.applying import apply, read_documents
from corpusmill.stages.interface import Use, use_of
from corpusmill.stages.job import Job
from corpusmill.stages.judging import Evidence
from corpusmill.stages.language_shards import LanguageShard
from corpusmill.stages.plan import Plan
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Piece, Result, step


@step(version=1)
def annotations(work: Folder, key: str, shard: LanguageShard, use: Use) -> Result:
    table = apply(work, key, use, shard.file, read_documents(work, shard.file, shard.language, use))
    work.write_table(f"{key}.parquet", table)
    return {"file": f"{key}.parquet", "documents": len(table)}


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


def _uses(job: Job, plan: Plan, language: str) -> list[tuple[Use, bool]]:
    """Each with whether `filter` applies its spans."""
    recipe, models, uses = job.recipe, plan.models, []
    if recipe.quality:
        cuts = "c4" in recipe.quality.rules
        punctuation = cuts and recipe.quality.c4_terminal_punctuation
        uses.append((use_of(annotators.quality, c4_cuts=cuts, c4_terminal_punctuation=punctuation), True))
    if recipe.pii:
        names = names_model(job, plan, language)
        pii = use_of(annotators.pii, depends_on=models["pii"], entities=recipe.pii.entities, names=names)
        pii = replace(pii, signals=(*pii.signals, *requested_pii_signals(recipe)))
        uses.append((pii, recipe.pii.action != "annotate"))
    if recipe.toxicity and scores_toxicity(job, language):
        files = {} if recipe.toxicity.model == PROFANITY_CHECK else {"model": models["toxicity"]}
        uses.append((use_of(annotators.toxicity, files, models["toxicity"], label=recipe.toxicity.label), False))
    return uses + [(use, False) for use in plan.stages if not use.edits_text]


def _pieces(job: Job, plan: Plan, shard: LanguageShard) -> list[tuple[Piece, bool]]:
    pieces = [(annotations(shard, use), edits) for use, edits in _uses(job, plan, shard.language)]
    if search := job.recipe.decontaminate:
        items = {"items": plan.models["benchmarks"]["file"]}
        use = use_of(annotators.decontaminate, items, ngram=search.ngram, min_words=search.min_words)
        # A question that many pages copy is boilerplate, and its answer would stay.
        pieces.append((annotations(replace(shard, file=shard.uncut or shard.file), use), False))
    return pieces


def evidence(job: Job, plan: Plan, shards: list[LanguageShard]) -> list[Evidence]:
    """What this stage and the containers have found in each shard."""
    own = [_pieces(job, plan, shard) for shard in shards]
    job.require("annotate", [piece for pieces in own for piece, _ in pieces])
    contained = [containers.side_files(job, plan, name, shards) for name in job.recipe.containers]
    found = []
    for shard, pieces, *others in zip(shards, own, *contained, strict=True):
        unscored = job.recipe.toxicity and not scores_toxicity(job, shard.language)
        found.append(
            Evidence(
                [*(f"{piece.key}.parquet" for piece, _ in pieces), *others],
                [f"{piece.key}.parquet" for piece, edits in pieces if edits],
                SIGNALS_BY_SECTION["toxicity"] if unscored else (),
            )
        )
    return found


def run(job: Job) -> Result:
    plan = planning.load(job)
    shards = split.own_shards(job, plan)
    job.compute("side files", [piece for shard in shards for piece, _ in _pieces(job, plan, shard)])
    return {"documents": sum(shard.documents for shard in shards), **containers.run_or_count(job, plan, shards)}
