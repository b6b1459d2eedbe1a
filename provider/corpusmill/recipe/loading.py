"""From a YAML file or a mapping to a checked recipe."""

import os
import re
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from corpusmill.errors import UserError
from corpusmill.recipe.models import Recipe
from corpusmill.recipe.section import explain

RecipeSource = str | os.PathLike[str] | Mapping[str, Any]


class _Loader(yaml.SafeLoader):
    """YAML in which `no` is Norwegian, and `2026-12` or `007` a folder.

    Only `true`, `false`, `null` and whole numbers have a meaning. Other numbers stay text until a model asks for one.
    """

    yaml_implicit_resolvers = {}  # noqa: RUF012 (PyYAML's own way to configure a loader)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_MEANINGS = {"bool": "(?i)(true|false)$", "null": "(?i)(null|~|)$", "int": "(0|-?[1-9][0-9]{0,17})$", "merge": "<<$"}
for _tag, _pattern in _MEANINGS.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(_pattern), None)


def read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise UserError(f"Cannot read the recipe {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " (indent with spaces, and quote a value that starts with * or @)"
        raise UserError(f"{path}{line}: {error.problem}{hint if 'scanning' in (error.context or '') else ''}") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not a YAML file in UTF-8") from None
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
