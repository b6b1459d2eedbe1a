"""A recipe's own Python stages: checked, and pinned to their code and files, before any document is read."""

import re
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from corpusmill.errors import UserError
from corpusmill.recipe.added_signals import Added, check_signals, columns_of
from corpusmill.recipe.extensions import SIGNAL_NAME, OwnStage
from corpusmill.recipe.models import Recipe
from corpusmill.stages.interface import Use
from corpusmill.stages.own_code import NotInstalledError, checked_settings, code_of, load, target_of
from corpusmill.store import models
from corpusmill.store.folder import Folder

__all__ = ["NotInstalledError", "added_by", "check_stages", "pin_stages"]


def added_by(uses: list[Use]) -> list[Added]:
    return [
        column
        for use in uses
        for column in columns_of(use.name, *([use.prefix + name for name in own] for own in (use.signals, use.labels)))
    ]


def _kept_file(entry: OwnStage, setting: str, given: str, work: Folder) -> str:
    location = given if "://" in given else str(Path(entry.folder or "/", Path(given).expanduser()))
    found = models.fetch(location, f"For the stage {entry.use}, {setting}:", may_change=True)
    return models.keep(work, found, "".join(Path(given).suffixes))


def _holds_a_path(value: Any) -> bool:
    plain = TypeAdapter(Any).dump_python(value)
    if isinstance(plain, dict | list | tuple | set | frozenset):
        return any(map(_holds_a_path, plain.items() if isinstance(plain, dict) else plain))
    return isinstance(plain, Path)


def _use(entry: OwnStage, work: Folder | None) -> Use:
    target = target_of(entry.use)
    found = load(target, entry.folder)
    values = checked_settings(entry.use, found, entry.settings)
    if nested := [name for name, value in values.items() if not isinstance(value, Path) and _holds_a_path(value)]:
        raise UserError(f"The stage {entry.use} has a Path inside {nested[0]}. Only a whole setting can be a file.")
    # As given, since a Path spoils an address.
    paths = {name: str(entry.settings.get(name, value)) for name, value in values.items() if isinstance(value, Path)}
    files = {name: _kept_file(entry, name, given, work) for name, given in paths.items()} if work else {}
    settings = {name: value for name, value in entry.settings.items() if name not in files}
    code = code_of(target, entry.folder)
    prefix = entry.prefix and f"{entry.prefix.rstrip('_')}_"
    return Use(entry.use, target, code, found.signals, found.labels, settings, files, prefix, entry.folder)


def pin_stages(recipe: Recipe, work: Folder | None) -> list[Use]:
    """The files that their settings name are copied into `work`."""
    uses = [_use(entry, work) for entry in recipe.stages]
    for column in added_by(uses):
        if not re.fullmatch(SIGNAL_NAME, column.name):
            raise UserError(f"The stage {column.by} adds {column.name!r}. Names are in lower case, digits and '_'.")
    try:
        check_signals(recipe, added_by(uses))
    except ValueError as error:
        raise UserError(str(error)) from None
    return uses


def check_stages(recipe: Recipe) -> None:
    pin_stages(recipe, None)
