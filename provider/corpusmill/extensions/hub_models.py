"""Finds the files of a model in Hugging Face's layout, which is a repository, a folder, or one ONNX file in either."""

from collections.abc import Iterable

from corpusmill.errors import UserError
from corpusmill.extensions.exporting import TOKENIZER, exported
from corpusmill.extensions.quantizing import quantized
from corpusmill.store import models
from corpusmill.store.files import exists, stat

_ONNX_FILES = ("model.onnx", "onnx/model.onnx")
_TOKENIZERS = ("tokenizer.json", "onnx/tokenizer.json")
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_VOCABULARIES = ("vocab.txt", "vocab.json", "spiece.model", "sentencepiece.bpe.model", "spm.model", "tokenizer.model")
_BESIDE_A_VOCABULARY = ("merges.txt", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")


def _folder_of(model: str) -> str:
    return model.rpartition("/")[0].removesuffix("/onnx") if model.endswith(".onnx") else model


def _home(model: str) -> str:
    return _folder_of(model).removeprefix("hf://")


def file_of(model: str, name: str) -> str | None:
    return models.file_in(_home(model), name)


def is_hub_model(model: str) -> bool:
    """As against one file of another library, such as fastText or KenLM."""
    if model.endswith(".onnx") or not (model.startswith("/") or "://" in model):
        return True
    return not model.startswith(("hf://", "http")) and stat(model) is None and exists(model)


def _first(model: str, names: Iterable[str]) -> dict[str, str]:
    """The name and location of the first of these files that the model has, if any."""
    return next(({name: found} for name in names if (found := file_of(model, name))), {})


def _config(model: str, advice: str) -> str:
    home = _home(model)
    if home.startswith("/") and not exists(home):
        raise UserError(f"The model {home} does not exist")
    if (config := file_of(model, "config.json")) is None:
        raise UserError(f"{home} is no Hugging Face model: it has no config.json.{advice}")
    return config


def _exported(model: str, lacks: str, task: str, files: dict[str, str]) -> str:
    try:
        return exported(task, files)
    except UserError as error:
        raise UserError(f"{_home(model)} has no {lacks}. {error}") from None


def _tokenizer(model: str, config: str) -> str:
    for location in _first(model, _TOKENIZERS).values():
        return location
    if not (files := _first(model, _VOCABULARIES)):
        raise UserError(f"{_home(model)} has no tokenizer.json, and no vocabulary to make one from")
    files |= {name: found for name in _BESIDE_A_VOCABULARY if (found := file_of(model, name))}
    return _exported(model, "tokenizer.json", TOKENIZER, files | {"config.json": config})


def _onnx_file(model: str, task: str, config: str) -> str:
    is_file = model.endswith(".onnx")
    names = (model.removeprefix(f"{_folder_of(model)}/"),) if is_file else _ONNX_FILES
    # The Hub's own exports of these take a cache of keys and values, which ours leave out.
    if task == "text-generation" and not is_file and _first(model, _WEIGHTS):
        names = names[:1]
    for location in _first(model, names).values():
        return location
    if is_file:
        raise UserError(f"{_home(model)} has no {names[0]}")
    if not (weights := _first(model, _WEIGHTS)):
        raise UserError(f"{_home(model)} has no model.onnx, and no {' or '.join(_WEIGHTS)} to export one from")
    return _exported(model, "model.onnx", task, weights | {"config.json": config})


def model_files(model: str, advice: str = "") -> dict[str, str]:
    """Where its `config` and its `tokenizer` are. `advice` ends the message about something that is no such model."""
    config = _config(model, advice)
    return {"config": config, "tokenizer": _tokenizer(model, config)}


def onnx_files(model: str, task: str, quantize: bool = False, advice: str = "") -> dict[str, str]:
    """With the `model` too, which is exported if need be. `task` is the exporter's name for what it does."""
    files = model_files(model, advice)
    found = _onnx_file(model, task, files["config"])
    return files | {"model": quantized(found) if quantize else found}
