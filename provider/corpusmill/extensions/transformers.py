"""Hugging Face models for the built-in annotators: stored by `plan`, and loaded once in each process."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from corpusmill.errors import UserError
from corpusmill.extensions.hub_models import onnx_files
from corpusmill.runtime.devices import has_gpu
from corpusmill.store import models
from corpusmill.store.work import WorkFolder

if TYPE_CHECKING:
    from corpusmill.text.onnx import Transformer

Kind = TypeVar("Kind", bound="Transformer")
_BATCH_SIZE = 32


@contextmanager
def about(key: str) -> Iterator[None]:
    """Says which of the recipe's keys a refusal concerns."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{key}: {error}") from None


def pin_transformer(model: str, task: str, quantize: bool, work: WorkFolder) -> dict[str, str]:
    """The names in `work` of its `model`, `tokenizer` and `config`."""
    return {part: models.keep(work, location) for part, location in onnx_files(model, task, quantize).items()}


def paths_of(work: WorkFolder, files: Mapping[str, str]) -> dict[str, Path]:
    return {part: Path(models.on_disk(work.location, name)) for part, name in files.items()}


@cache
def _loaded(kind: Any, model: Path, tokenizer: Path, config: Path, max_tokens: int, on_gpu: bool) -> Any:
    try:
        settings = dict(json.loads(config.read_bytes()))
    except (ValueError, TypeError):
        raise UserError("Its config.json is not a JSON object") from None
    return kind(model, tokenizer.read_text("utf-8-sig"), settings, max_tokens, _BATCH_SIZE, on_gpu, pads=on_gpu)


def load_transformer(kind: type[Kind], model: Path, tokenizer: Path, config: Path, max_tokens: int = 512) -> Kind:
    return cast(Kind, _loaded(cast(Any, kind), model, tokenizer, config, max_tokens, has_gpu()))
