"""From a YAML file or a mapping to a checked recipe."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from corpusmill.errors import UserError
from corpusmill.recipe.models import Recipe
from corpusmill.recipe.section import explain
from corpusmill.recipe.yaml_files import read_yaml

RecipeSource = str | os.PathLike[str] | Mapping[str, Any]


def read_settings(path: Path) -> dict[str, Any]:
    settings = read_yaml(path, "the recipe")
    if not isinstance(settings, dict):
        raise UserError(f"{path} is not a recipe: it needs at least the keys input and output")
    return settings


def parse_recipe(settings: Mapping[str, Any], folder: Path | None = None, origin: str = "The recipe") -> Recipe:
    """Relative paths start at `folder`, and are refused without one."""
    try:
        return Recipe.model_validate(settings, context={"folder": folder})
    except ValidationError as error:
        raise UserError(f"{origin} is not valid:\n{explain(error)}") from None


def load_recipe(source: RecipeSource, overrides: Mapping[str, Any] | None = None, folder: Path | None = None) -> Recipe:
    """Paths in a file start at the file's folder. Its own, and those in a mapping, start at `folder` or here."""
    folder = (folder or Path()).absolute()
    if isinstance(source, Mapping):
        return parse_recipe({**source, **(overrides or {})}, folder)
    path = folder / os.path.expanduser(source)  # noqa: PTH111 (Path.expanduser raises for "~draft.yaml")
    return parse_recipe({**read_settings(path), **(overrides or {})}, path.parent, str(path))
