"""`corpusmill init`: a first recipe, and its schema beside it."""

import os
import sys
from pathlib import Path
from string import Template

import yaml

from corpusmill.errors import UserError
from corpusmill.recipe.loading import parse_recipe
from corpusmill.recipe.schema import schema_text

# Hidden, or a recipe whose input is its own folder would read it as JSON Lines.
_SCHEMA = ".corpusmill.schema.json"
_TEMPLATE = Path(__file__).with_name("first_recipe.yaml")


def _from_folder(location: str, folder: Path) -> str:
    """A path on the command line starts here, and one in a recipe at the recipe's folder."""
    if not location.strip() or "://" in location or location.startswith(("~", "/")):
        return location
    path = os.path.relpath(location, folder)
    return f"./{path}" if path.startswith("~") else path


def _quoted(value: str | list[str]) -> str:
    return yaml.safe_dump(value, default_style='"', default_flow_style=True, allow_unicode=True, width=sys.maxsize)


def write_recipe(path: Path, inputs: list[str], output: str, preset: str) -> None:
    folder = path.parent.absolute()
    inputs, output = [_from_folder(one, folder) for one in inputs], _from_folder(output, folder)
    parse_recipe({"input": inputs, "output": output, "preset": preset}, folder)
    text = Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(
        schema=_SCHEMA,
        input=_quoted(inputs if len(inputs) > 1 else inputs[0]).rstrip(),
        output=_quoted(output).rstrip(),
        preset=preset or "default",
    )
    if os.path.lexists(path):
        raise UserError(f"{path} exists already. Name another file, as in: corpusmill init other.yaml")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _SCHEMA).write_text(schema_text(), encoding="utf-8")
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UserError(f"Cannot write {error.filename or path}: {error.strerror}") from None
