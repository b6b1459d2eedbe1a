"""Fetching the models, lists and code that the stages declare."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from corpusmill.recipe.models import Recipe
from corpusmill.runtime.declaration import Pin, Stage
from corpusmill.runtime.pieces import fingerprint
from corpusmill.runtime.settings import restricted, values_of
from corpusmill.store.work import WorkFolder

Pinned = dict[str, Any]
"""By the pin's name. A pin that the recipe does not need is absent."""


def pins_of(stages: Sequence[Stage]) -> list[Pin]:
    return list(dict.fromkeys(pin for stage in stages for pin in stage.pins))


def fetch_pins(stages: Sequence[Stage], recipe: Recipe, work: WorkFolder) -> Pinned:
    fetched = {pin.name: resolve_name(pin.fetch)(restricted(recipe, pin.settings), work) for pin in pins_of(stages)}
    return {name: value for name, value in fetched.items() if value}


def pinned_settings(stages: Sequence[Stage], recipe: Recipe) -> str:
    """A fingerprint, by which a later task sees that the recipe was changed during the run."""
    return fingerprint({pin.name: values_of(recipe, pin.settings) for pin in pins_of(stages)})
