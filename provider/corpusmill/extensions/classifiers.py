"""A recipe's classifiers as stage functions: fetched and tried by `plan`, and loaded once in each worker."""

import json
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.extensions.applying import settings_of
from corpusmill.extensions.hub_models import onnx_files
from corpusmill.extensions.interface import PinnedStage, pin_function, stage
from corpusmill.extensions.models import load_fasttext
from corpusmill.extensions.transformers import about
from corpusmill.recipe.extensions import Classifier
from corpusmill.recipe.llm import are_numbers, own_models
from corpusmill.recipe.models import Recipe
from corpusmill.recipe.section import unknown
from corpusmill.runtime.devices import has_gpu
from corpusmill.runtime.job import Job
from corpusmill.store import models
from corpusmill.store.work import WorkFolder

if TYPE_CHECKING:
    from corpusmill.text.classifiers import Model


@cache
def _fasttext_model(model: Path) -> "Model":
    from corpusmill.text.classifiers import FastText

    return FastText(load_fasttext(model, "The model"))


@cache
def _onnx_model(
    model: Path, tokenizer: Path, config: Path, max_tokens: int, batch_size: int, quantize: bool, on_gpu: bool
) -> "Model":
    from corpusmill.text.onnx import SequenceClassifier

    settings, definition = json.loads(config.read_bytes()), tokenizer.read_text("utf-8-sig")
    return SequenceClassifier(model, definition, settings, max_tokens, batch_size, on_gpu, pads=on_gpu or not quantize)


@stage(signals="score", labels="label", reads="text", version=1)
def fasttext(batch: pa.RecordBatch, label: list[str], model: Path, mean_label: bool = False) -> dict[str, Any]:
    return _fasttext_model(model).classify(batch["text"], label, mean_label)


@stage(signals="score", labels="label", reads="text", version=2)
def onnx(
    batch: pa.RecordBatch,
    label: list[str],
    model: Path,
    tokenizer: Path,
    config: Path,
    max_tokens: int,
    batch_size: int,
    quantize: bool,
) -> dict[str, Any]:
    loaded = _onnx_model(model, tokenizer, config, max_tokens, batch_size, quantize, has_gpu())
    return loaded.classify(batch["text"], label)


def _pinned(settings: Classifier, work: WorkFolder) -> PinnedStage:
    label = [one.removeprefix("__label__") for one in settings.label]
    if settings.kind == "fasttext":
        pinned = pin_function(fasttext, {"model": models.keep(work, models.fetch(settings.model))}, label=label)
        # Only where it is set, so that the scores that were stored without it are still found.
        return replace(pinned, settings=pinned.settings | ({"mean_label": True} if settings.mean_label else {}))
    found = onnx_files(
        settings.model, "text-classification", settings.quantize, advice=" For a fastText file, set kind."
    )
    files = {setting: models.keep(work, location) for setting, location in found.items()}
    pinned = pin_function(onnx, files, label=label, max_tokens=settings.max_tokens, quantize=settings.quantize)
    return replace(pinned, tuning={"batch_size": settings.batch_size})


def pin_classifiers(recipe: Recipe, work: WorkFolder) -> list[dict[str, Any]]:
    stages = []
    for name, settings in own_models(recipe).items():
        with about(f"classifiers.{name}"):
            stages.append(asdict(replace(_pinned(settings, work), name=name, prefix=f"{name}_")))
    return stages


def check_classifiers(job: Job, stored: list[dict[str, Any]]) -> None:
    for one in stored:
        _check(job.recipe, job.work, PinnedStage(**one))


def _check(recipe: Recipe, work: WorkFolder, pinned: PinnedStage) -> None:
    """Refuse now what would otherwise fail, or keep the wrong documents, after dedup."""
    settings = settings_of(work, pinned)
    wanted, takes_mean = settings.pop("label"), settings.pop("mean_label", False)
    with about(f"classifiers.{pinned.name}"):
        is_fasttext = recipe.classifiers[pinned.name].kind == "fasttext"
        model = _fasttext_model(**settings) if is_fasttext else _onnx_model(**settings, on_gpu=False)
        labels = model.try_out()
    for label in (label for label in wanted if label not in labels):
        raise UserError(f"classifiers.{pinned.name}.label: {unknown('label', label, labels)}")
    if takes_mean and not are_numbers(labels):
        raise UserError(f"classifiers.{pinned.name}: mean_label needs labels that are numbers, not {labels[:5]}")
    if not (wanted or takes_mean) and len(labels) > 1 and f"{pinned.name}_score" in (recipe.filter or {}):
        raise UserError(
            f"classifiers.{pinned.name}: a bound on its score needs a label, out of {', '.join(labels[:20])}. "
            "Without one, the score is that of whichever label wins."
        )
