"""The embedding model: fetched and tried by `plan`, and loaded once in each worker."""

import io
import json
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.extensions.hub_models import file_of, model_files, onnx_files
from corpusmill.extensions.transformers import about
from corpusmill.recipe.models import Recipe
from corpusmill.runtime.devices import has_gpu
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.stages.shared.groups import Numbers
from corpusmill.store import models
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder

if TYPE_CHECKING:
    from corpusmill.text.embedding import Embedder

# English models have 30,000 to 50,000 tokens, and multilingual ones 120,000 or more.
_MULTILINGUAL_VOCABULARY = 100_000
_UNRELATED = [
    "The ferry to the islands leaves at seven, unless there is fog.",
    "Whisk the eggs with the sugar before you fold in the flour.",
    "The court ruled that the contract had never been valid.",
    "Restart the server after you change its certificate.",
    "Most owls hunt at night, and find their prey by ear.",
]


@dataclass(frozen=True)
class PinnedModel:
    weights: str
    tokenizer: str
    pooling: str | None
    """None for a Model2Vec model, whose weights are a table."""
    max_tokens: int
    is_multilingual: bool
    table: File | None = None
    """Stands in for the weights, where `static` has made one from them."""

    @property
    def is_static(self) -> bool:
        return self.pooling is None or self.table is not None


def _json(location: str | None) -> dict[str, Any]:
    try:
        return dict(json.loads(models.read(location))) if location else {}
    except (ValueError, TypeError):
        raise UserError(f"{location} is not a JSON object") from None


def _pinned(name: str, pooling: str | None, max_tokens: int, work: WorkFolder) -> PinnedModel:
    files = model_files(name)
    config, vocabulary = _json(files["config"]), _json(files["tokenizer"]).get("model", {}).get("vocab", ())
    if config.get("model_type") == "model2vec":
        weights, pooling = file_of(name, "model.safetensors"), None
        if weights is None:
            raise UserError(f"{name} has no model.safetensors")
    else:
        weights = onnx_files(name, "feature-extraction")["model"]
        if pooling is None:
            pooling = "cls" if _json(file_of(name, "1_Pooling/config.json")).get("pooling_mode_cls_token") else "mean"
    max_tokens = min(max_tokens, config.get("max_position_embeddings") or max_tokens)
    kept = models.keep(work, weights), models.keep(work, files["tokenizer"])
    return PinnedModel(*kept, pooling, max_tokens, len(vocabulary) > _MULTILINGUAL_VOCABULARY)


def pin(recipe: Recipe, work: WorkFolder) -> dict[str, Any]:
    assert recipe.dedup and recipe.dedup.semantic
    settings = recipe.dedup.semantic
    with about("dedup.semantic.model"):
        return asdict(_pinned(settings.model, settings.pooling, settings.max_tokens, work))


def _model2vec_table(path: str) -> Numbers:
    try:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file
    except ImportError:
        raise UserError("Embedding models need airflow-provider-corpusmill[onnx] where Ray runs") from None
    try:
        tensors = load_file(path)
        table = tensors["embeddings"].astype(np.float32)
    except (SafetensorError, KeyError):
        raise UserError("Its model.safetensors does not hold the embeddings of a Model2Vec model") from None
    table = table[tensors["mapping"]] if "mapping" in tensors else table
    return table * tensors["weights"][:, None] if "weights" in tensors else table


@cache
def embedder(work_location: str, model: PinnedModel, on_gpu: bool) -> "Embedder":
    from corpusmill.text.embedding import OnnxEmbedder, StaticEmbedder, Vocabulary

    work = WorkFolder(work_location)
    vocabulary = Vocabulary(models.read_kept(work, model.tokenizer).decode("utf-8-sig"))
    if model.table:
        return StaticEmbedder(vocabulary, model.max_tokens, np.load(io.BytesIO(work.load(model.table))))
    weights = models.on_disk(work_location, model.weights)
    if model.pooling is None:
        return StaticEmbedder(vocabulary, model.max_tokens, _model2vec_table(weights))
    return OnnxEmbedder(vocabulary, model.max_tokens, Path(weights), model.pooling, on_gpu)


@step(version=2)
def static_table(work: WorkFolder, key: str, model: PinnedModel) -> File:
    from corpusmill.text.embedding import OnnxEmbedder

    source, content = embedder(work.location, model, has_gpu()), io.BytesIO()
    assert isinstance(source, OnnxEmbedder)
    np.save(content, source.static_table().astype(np.float16))
    return work.store(f"{key}.npy", content.getvalue())


def model_of(job: Job, static: bool) -> PinnedModel:
    model = PinnedModel(**job.pinned["embedder"])
    if static and not model.is_static:
        return replace(model, table=job.compute("static models", [static_table(model)])[0])
    return model


def check(job: Job, stored: dict[str, Any]) -> None:
    """Some models find all texts rather alike, and with the usual threshold they would empty the data set."""
    from corpusmill.text.neighbours import unit_vectors

    assert job.recipe.dedup and job.recipe.dedup.semantic
    model, threshold = PinnedModel(**stored), job.recipe.dedup.semantic.threshold
    with about("dedup.semantic.model"):
        longest = "a " * (model.max_tokens - 2)
        table = embedder(job.work.location, model, False).embed(pa.array([*_UNRELATED, longest]))[:-1].drop_null()
    vectors = unit_vectors(table) if len(table) else np.zeros((1, 1))
    if (highest := np.tril(vectors @ vectors.T, -1).max()) >= threshold:
        raise UserError(
            f"dedup.semantic: this model gives two unrelated sentences a similarity of {highest:.2f}, so a threshold "
            f"of {threshold:g} would remove unrelated documents. Raise it, or choose a model for sentence similarity."
        )
