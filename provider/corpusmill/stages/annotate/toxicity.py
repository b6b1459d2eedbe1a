"""Toxicity by a transformer, which reads every passage, or those that a fast model suspects."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.extensions.hub_models import is_hub_model
from corpusmill.extensions.interface import PinnedStage, pin_function, stage
from corpusmill.extensions.transformers import about, load_transformer, paths_of, pin_transformer
from corpusmill.recipe.model_settings import HATE_LABEL
from corpusmill.recipe.models import PROFANITY_CHECK, Recipe, Toxicity
from corpusmill.recipe.section import unknown
from corpusmill.recipe.signals import SIGNALS_BY_SECTION
from corpusmill.runtime.job import Job
from corpusmill.stages.annotate import annotators
from corpusmill.store.work import WorkFolder

if TYPE_CHECKING:
    from corpusmill.text.toxicity import Scorer


def _judge(label: str, hate_label: str | None, model: Path, tokenizer: Path, config: Path) -> "Scorer":
    from corpusmill.text.onnx import SequenceClassifier
    from corpusmill.text.toxicity import with_hate

    classifier = load_transformer(SequenceClassifier, model, tokenizer, config)
    labels = classifier.labels
    # Most models lack the default, and that is no mistake of the user's.
    is_left_out = hate_label == HATE_LABEL and HATE_LABEL not in labels
    wanted = [label] if hate_label is None or is_left_out else [label, hate_label]
    for missing in (one for one in wanted if one not in labels):
        raise UserError(unknown("label", missing, labels))
    columns = [labels.index(one) for one in dict.fromkeys(wanted)]
    return lambda passages: with_hate(*classifier.probabilities(passages)[:, columns].T)


@stage(signals=SIGNALS_BY_SECTION["toxicity"], reads="text", version=1)
def transformer_toxicity(
    batch: pa.RecordBatch, label: str, hate_label: str | None, model: Path, tokenizer: Path, config: Path
) -> pa.Table:
    from corpusmill.text.toxicity import measure_by_passage

    return measure_by_passage(batch["text"], _judge(label, hate_label, model, tokenizer, config))


@stage(signals=SIGNALS_BY_SECTION["toxicity"], reads="text", version=1)
def screened_toxicity(
    batch: pa.RecordBatch,
    label: str,
    model: Path,
    tokenizer: Path,
    config: Path,
    suspicion: dict[str, Any],
    screen_label: str,
    screen: Path | None = None,
) -> pa.Table:
    from corpusmill.text.toxicity import Suspicion, measure_toxicity

    review = Suspicion(**suspicion), _judge(label, None, model, tokenizer, config)
    return measure_toxicity(batch["text"], annotators.sentence_scorer(screen, screen_label), screen is not None, review)


def _key(settings: Toxicity) -> str:
    return "toxicity.second_opinion" if settings.second_opinion else "toxicity"


def pin(recipe: Recipe, work: WorkFolder) -> dict[str, str] | None:
    if (settings := recipe.toxicity) is None:
        return None
    reads_all = settings.model != PROFANITY_CHECK and is_hub_model(settings.model)
    if not (reads_all or settings.second_opinion):
        return None
    with about(_key(settings)):
        if reads_all and settings.second_opinion:
            raise UserError(f"It follows a fast model, and {settings.model} reads every passage already")
        model = (settings.second_opinion or settings).model
        return pin_transformer(model, "text-classification", settings.quantize, work)


def check(job: Job, files: dict[str, str]) -> None:
    from corpusmill.text.onnx import SequenceClassifier

    assert job.recipe.toxicity
    settings, paths = job.recipe.toxicity, paths_of(job.work, files)
    with about(_key(settings)):
        load_transformer(SequenceClassifier, paths["model"], paths["tokenizer"], paths["config"]).try_out()
        second = settings.second_opinion
        _judge((second or settings).label, None if second else settings.hate_label, **paths)


def stage_for(job: Job, settings: Toxicity) -> PinnedStage:
    fast, files = job.pinned.get("toxicity"), job.pinned.get("toxicity_transformer")
    if fast is None:
        return pin_function(transformer_toxicity, files, label=settings.label, hate_label=settings.hate_label)
    is_embedded = settings.model == PROFANITY_CHECK
    if not (files and (second := settings.second_opinion)):
        return pin_function(annotators.toxicity, {} if is_embedded else {"model": fast}, fast, label=settings.label)
    return pin_function(
        screened_toxicity,
        files | ({} if is_embedded else {"screen": fast}),
        fast,
        label=second.label,
        suspicion=second.model_dump(exclude={"model", "label"}),
        screen_label=settings.label,
    )
