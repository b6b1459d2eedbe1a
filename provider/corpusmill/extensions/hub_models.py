"""Finds the files of a model in Hugging Face's layout, which is a repository, a folder, or one ONNX file in either."""

from corpusmill.errors import UserError
from corpusmill.store import models
from corpusmill.store.files import exists

_ONNX_FILES = ("model.onnx", "onnx/model.onnx")
_EXPORT = "uvx --from optimum --with 'optimum-onnx[onnxruntime]' optimum-cli export onnx --task {} --model {} FOLDER"


def _folder_of(model: str) -> str:
    return model.rpartition("/")[0].removesuffix("/onnx") if model.endswith(".onnx") else model


def file_of(model: str, name: str) -> str | None:
    return models.file_in(_folder_of(model).removeprefix("hf://"), name)


def model_files(model: str, advice: str = "") -> dict[str, str]:
    """Where its `config` and its `tokenizer` are."""
    home = _folder_of(model).removeprefix("hf://")
    if home.startswith("/") and not exists(home):
        raise UserError(f"The model {home} does not exist")
    if (config := file_of(model, "config.json")) is None:
        raise UserError(f"{home} is no Hugging Face model: it has no config.json.{advice}")
    if (tokenizer := file_of(model, "tokenizer.json")) is None:
        raise UserError(f"{home} has no tokenizer.json")
    return {"config": config, "tokenizer": tokenizer}


def onnx_files(model: str, task: str, advice: str = "") -> dict[str, str]:
    """With the `model` too. `task` is the exporter's name for what it does."""
    files, folder = model_files(model, advice), _folder_of(model)
    names = (model.removeprefix(f"{folder}/"),) if model.endswith(".onnx") else _ONNX_FILES
    if (found := next(filter(None, (file_of(model, name) for name in names)), None)) is None:
        home = folder.removeprefix("hf://")
        raise UserError(f"{home} has no {names[0]}. Export it once, and name the folder: {_EXPORT.format(task, home)}")
    return files | {"model": found}
