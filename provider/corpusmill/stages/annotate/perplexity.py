"""The signal `perplexity`, and the model that it depends on."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.extensions.hub_models import is_hub_model
from corpusmill.extensions.interface import PinnedStage, pin_function, stage
from corpusmill.extensions.transformers import about, load_transformer, paths_of, pin_transformer
from corpusmill.recipe.added_signals import PERPLEXITY
from corpusmill.recipe.models import Recipe
from corpusmill.runtime.job import Job
from corpusmill.store import models
from corpusmill.store.work import WorkFolder

if TYPE_CHECKING:
    from corpusmill.text.perplexity import NgramModel


@cache
def _ngram_model(model: Path, sentencepiece: Path | None) -> "NgramModel":
    from corpusmill.text.perplexity import NgramModel

    return NgramModel(model, sentencepiece)


@stage(signals=PERPLEXITY, reads="text", version=1)
def ngram_perplexity(batch: pa.RecordBatch, model: Path, sentencepiece: Path | None = None) -> dict[str, pa.Array]:
    return {PERPLEXITY: _ngram_model(model, sentencepiece).perplexities(batch["text"])}


@stage(signals=PERPLEXITY, reads="text", version=1)
def causal_perplexity(
    batch: pa.RecordBatch, model: Path, tokenizer: Path, config: Path, max_tokens: int
) -> dict[str, pa.Array]:
    from corpusmill.text.perplexity import CausalModel

    return {PERPLEXITY: load_transformer(CausalModel, model, tokenizer, config, max_tokens).perplexities(batch["text"])}


def pin(recipe: Recipe, work: WorkFolder) -> dict[str, str] | None:
    if (settings := recipe.perplexity) is None:
        return None
    with about("perplexity"):
        if not is_hub_model(settings.model):
            named = {"model": settings.model, "sentencepiece": settings.sentencepiece}
            return {part: models.keep(work, models.fetch(source)) for part, source in named.items() if source}
        if settings.sentencepiece:
            raise UserError(f"sentencepiece is for KenLM files, and {settings.model} has a tokenizer of its own")
        return pin_transformer(settings.model, "text-generation", False, work)


def check(job: Job, files: dict[str, str]) -> None:
    from corpusmill.text.perplexity import CausalModel

    assert job.recipe.perplexity
    paths = paths_of(job.work, files)
    with about("perplexity"):
        if "config" in paths:
            parts = paths["model"], paths["tokenizer"], paths["config"]
            load_transformer(CausalModel, *parts, job.recipe.perplexity.max_tokens).try_out()
        else:
            _ngram_model(paths["model"], paths.get("sentencepiece"))


def stage_for(job: Job, language: str) -> PinnedStage | None:
    """With language identification off, the user vouches for the language."""
    settings = job.recipe.perplexity
    if not settings or (job.recipe.language and settings.languages is not None and language not in settings.languages):
        return None
    if "config" in (files := job.pinned["perplexity"]):
        return pin_function(causal_perplexity, files, max_tokens=settings.max_tokens)
    return pin_function(ngram_perplexity, files)
