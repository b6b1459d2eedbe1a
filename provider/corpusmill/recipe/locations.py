"""Paths and addresses in a recipe."""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from corpusmill.recipe.date_fields import check_dates

_MODEL_SUFFIXES = (".bin", ".ftz", ".onnx", ".arpa", ".gz", ".binary", ".klm", ".trie")


def locate(location: str, info: ValidationInfo) -> str:
    """Make a path absolute, from the recipe's folder: a Ray job runs somewhere else."""
    if not location.strip():
        raise ValueError("is empty")
    check_dates(location)
    if re.match(r"\w+://[^/]*:[^/]*@|https?://.*\?", location):
        raise ValueError("a password or a query in an address would be published with the recipe, in report.json")
    if "://" in location:
        return location.rstrip("/")
    path = os.path.expanduser(location)  # noqa: PTH111 (Path.expanduser raises for "~draft.jsonl")
    folder = (info.context or {}).get("folder")
    if folder is None and not Path(path).is_absolute():
        raise ValueError(f"give an absolute path or a URI, not {location!r}")
    return os.path.normpath(Path(folder or "/", path))


def locate_unless_named(model: str, info: ValidationInfo, is_path: bool) -> str:
    folder = (info.context or {}).get("folder")
    is_path = is_path or model.startswith((".", "~", "/")) or not model.strip()
    return locate(model, info) if is_path or (folder and Path(folder, model).exists()) else model


def locate_model(model: str, info: ValidationInfo) -> str:
    """`OWNER/NAME` is a repository on the Hub, unless there is such a path or it ends as a model's file does."""
    is_name = re.fullmatch(r"[\w.-]+(/[\w.-]+)?", model) and not model.lower().endswith(_MODEL_SUFFIXES)
    # The Hub has no such owner, and a mistyped folder should not be looked for there.
    return locate_unless_named(model, info, not is_name or model.startswith("models/"))


Location = Annotated[str, BeforeValidator(lambda given: str(given) if isinstance(given, Path) else given)]
Located = Annotated[Location, AfterValidator(locate)]
