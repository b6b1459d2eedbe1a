"""Exports a model to ONNX in an environment of its own, since `transformers` needs an older `tokenizers` than ours."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from corpusmill.errors import UserError
from corpusmill.store import models
from corpusmill.store.folder import Folder

TOKENIZER = "tokenizer"
"""In place of a task: make a `tokenizer.json` from older files, such as `vocab.txt`."""
PYTHON_VARIABLE = "CORPUSMILL_EXPORT_PYTHON"
REQUIREMENTS = ("optimum-onnx[onnxruntime]==0.1.0", "transformers==4.57.*", "torch<2.17", "sentencepiece")
_VERSION = 1
_SCRIPT = Path(__file__).with_name("export_script.py")


def exporter_python() -> list[str]:
    """The command for a Python that has `REQUIREMENTS`. uv installs them at its first use, and keeps them."""
    if own := os.environ.get(PYTHON_VARIABLE):
        return [own, "-I"]
    try:
        from uv import find_uv_bin
    except ImportError:
        raise UserError("To have it exported, install airflow-provider-corpusmill[export] where Ray runs") from None
    first, *others = REQUIREMENTS
    packages = ["--from", first, *(f"--with={one}" for one in others)]
    return [find_uv_bin(), "tool", "run", "--quiet", "--python", sys.executable, *packages, "python", "-I"]


def _gather(files: Mapping[str, str], folder: Path) -> None:
    for name, location in files.items():
        if location.startswith("/"):
            (folder / name).symlink_to(location)
        else:
            parent, _, file = location.rpartition("/")
            Folder(str(folder)).copy_from(Folder(parent), file, name)


def _reason(status: int, printed: str) -> str:
    if status in (-9, 128 + 9):
        return "It was killed, probably for lack of memory"
    lines = [line.strip() for line in printed.splitlines() if line.strip()] or [f"It ended with status {status}"]
    errors = [line for line in lines if re.match(r"[\w.]*(Error|Exception): |error: |It (was|is) ", line)]
    return (errors or lines)[-1][:400].rstrip(".")


def _export(task: str, files: Mapping[str, str], output: Path, log: Path) -> None:
    command = exporter_python()
    with TemporaryDirectory(prefix="corpusmill-export-") as folder, log.open("w") as printed:
        _gather(files, Path(folder))
        try:
            status = subprocess.call(
                [*command, _SCRIPT, task, folder, output],
                cwd=folder,
                env=os.environ | {"HF_HUB_OFFLINE": "1"},
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
            )
        except OSError as error:
            raise UserError(f"The exporter's Python, {command[0]}, cannot be started: {error.strerror}") from None
    if status or not output.exists():
        raise UserError(f"The export failed. {_reason(status, log.read_text(errors='replace'))}. The log is {log}")


def exported(task: str, files: Mapping[str, str]) -> str:
    """The path of the ONNX file, or of the tokenizer. `files` are the model's, each with its location."""
    name = "tokenizer.json" if task == TOKENIZER else "model.onnx"
    inputs = ["export", _VERSION, task, {file: models.checksum(location) for file, location in files.items()}]
    path = models.derived_path(inputs, name)
    return models.make_once(path, lambda draft: _export(task, files, draft, path.with_name("export.log")))
