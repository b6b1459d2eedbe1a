"""A recipe's own Python stages: checked, and pinned to their code and files, before any document is read."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from corpusmill.errors import UserError
from corpusmill.extensions.interface import PinnedStage
from corpusmill.extensions.user_code import checked_settings, code_of, load, target_of
from corpusmill.recipe.added_signals import Added, check_signals, columns_of
from corpusmill.recipe.extensions import SIGNAL_NAME, OwnStage
from corpusmill.recipe.models import Recipe
from corpusmill.runtime.job import Job
from corpusmill.runtime.pins import Pinned
from corpusmill.store import models
from corpusmill.store.work import WorkFolder


def added_by(stages: list[PinnedStage]) -> list[Added]:
    return [
        column
        for pinned in stages
        for column in columns_of(
            pinned.name, *([pinned.prefix + name for name in own] for own in (pinned.signals, pinned.labels))
        )
    ]


def _kept_file(entry: OwnStage, setting: str, given: str, work: WorkFolder) -> str:
    location = given if "://" in given else str(Path(entry.folder or "/", Path(given).expanduser()))
    found = models.fetch(location, f"For the stage {entry.use}, {setting}:", may_change=True)
    return models.keep(work, found, "".join(Path(given).suffixes))


def _holds_a_path(value: Any) -> bool:
    plain = TypeAdapter(Any).dump_python(value)
    if isinstance(plain, dict | list | tuple | set | frozenset):
        return any(map(_holds_a_path, plain.items() if isinstance(plain, dict) else plain))
    return isinstance(plain, Path)


def _pinned(entry: OwnStage, work: WorkFolder | None) -> PinnedStage:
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
    # A fingerprint sorts keys, but the order within a setting may matter, as in a table of replacements.
    order = json.dumps(sorted(settings.items()))
    columns = found.signals, found.labels
    return PinnedStage(entry.use, target, code, *columns, settings, files, prefix, entry.folder, depends_on=order)


def pin_stages(recipe: Recipe, work: WorkFolder) -> list[dict[str, Any]]:
    """The files that their settings name are copied into `work`."""
    return [asdict(_pinned(entry, work)) for entry in recipe.stages]


def user_stages_in(pinned: Pinned) -> list[PinnedStage]:
    return [PinnedStage(**stored) for stored in pinned.get("user_stages", ())]


def edits_in(pinned: Pinned) -> list[PinnedStage]:
    """The stages that edit text, in their order: `repair`, and then the user's."""
    ours = [PinnedStage(**pinned["repair"])] if "repair" in pinned else []
    return ours + [stage for stage in user_stages_in(pinned) if stage.edits_text]


def _check_columns(recipe: Recipe, stages: list[PinnedStage]) -> None:
    for column in added_by(stages):
        if not re.fullmatch(SIGNAL_NAME, column.name):
            raise UserError(f"The stage {column.by} adds {column.name!r}. Names are in lower case, digits and '_'.")
    try:
        check_signals(recipe, added_by(stages))
    except ValueError as error:
        raise UserError(str(error)) from None


def check_pinned_stages(job: Job, stored: list[dict[str, Any]]) -> None:
    _check_columns(job.recipe, [PinnedStage(**one) for one in stored])


def check_stages(recipe: Recipe) -> None:
    """Before a run, without fetching anything."""
    for own in recipe.by_source().values():
        _check_columns(own, [_pinned(entry, None) for entry in own.stages])
