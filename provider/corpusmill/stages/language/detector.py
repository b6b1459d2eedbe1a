"""The language detector: fetched and checked at the start of a run, and loaded once in each worker."""

from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from corpusmill.errors import UserError
from corpusmill.extensions.models import load_fasttext, pin_fasttext
from corpusmill.recipe.languages import UNDETERMINED, language_code
from corpusmill.recipe.models import CLD2, Recipe
from corpusmill.recipe.section import unknown
from corpusmill.runtime.job import Job
from corpusmill.store import models
from corpusmill.store.work import WorkFolder

if TYPE_CHECKING:
    from corpusmill.text.fasttext_file import TreeModel
    from corpusmill.text.language import Detector


def pin(recipe: Recipe, work: WorkFolder) -> str:
    assert recipe.language
    return (
        f"{CLD2}=={version('pycld2')}" if recipe.language.model == CLD2 else pin_fasttext(recipe.language.model, work)
    )


def check(job: Job, model: str) -> None:
    """A misspelt code would drop every document, or leave a language unchecked."""
    recipe = job.recipe
    assert recipe.language
    named = {
        "language.keep": recipe.language.keep or (),
        "toxicity.languages": set(recipe.toxicity.languages) - {"en"} if recipe.toxicity else (),
        "pii.names": set(recipe.pii.name_languages) - {"en"} if recipe.pii else (),
        "perplexity.languages": set((recipe.perplexity and recipe.perplexity.languages) or ()) - {"en"},
        **{f"classifiers.{name}.languages": one.languages or () for name, one in recipe.classifiers.items()},
        **{f"filter.{signal}.languages": bound.languages for signal, bound in (recipe.filter or {}).items()},
    }
    # Loading CLD2 imports numba, which the default recipe's `plan` has no other use for.
    if any(named.values()) or recipe.language.model != CLD2:
        known = sorted(_languages(job.work.location, model) | {UNDETERMINED})
        for setting, languages in named.items():
            for language in languages:
                if language not in known:
                    raise UserError(f"{setting}: for {recipe.language.model}, {unknown('code', language, known)}")


@cache
def _languages(work_location: str, name: str) -> set[str]:
    if name.startswith(CLD2):
        return detector(work_location, name).languages()
    return set(map(language_code, _read_fasttext(models.on_disk(work_location, name))[0].get_labels()))


@cache
def detector(work_location: str, name: str) -> "Detector":
    if not name.startswith(CLD2):
        return fasttext_detector(models.on_disk(work_location, name))
    from corpusmill.text.cld2 import Cld2

    return Cld2()


def _read_fasttext(path: str) -> tuple[Any, "TreeModel | None"]:
    from corpusmill.text.fasttext_file import read_tree_model

    model = load_fasttext(path, "language.model")
    try:
        return model, read_tree_model(path)
    except ValueError:
        raise UserError("language.model is a fastText model whose end is missing") from None


def fasttext_detector(path: str) -> "Detector":
    from corpusmill.text.fasttext_tree import TreeDetector
    from corpusmill.text.language import FastTextDetector

    model, tree = _read_fasttext(path)
    return TreeDetector(tree) if tree else FastTextDetector(model)
