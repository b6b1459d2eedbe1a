"""Which languages the recipe's models read. With language identification off, the user vouches for the language."""

from corpusmill.runtime.job import Job


def scores_toxicity(job: Job, language: str) -> bool:
    recipe = job.recipe
    return recipe.toxicity is not None and (recipe.language is None or language in recipe.toxicity.languages)


def names_model(job: Job, language: str) -> dict[str, str] | None:
    """With language identification off, the first model reads everything."""
    models: dict[str, dict[str, str]] = job.pinned.get("pii", {}).get("names", {})
    return next(iter(models.values()), None) if job.recipe.language is None else models.get(language)
