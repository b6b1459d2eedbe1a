"""Fetching the models, lists and code that the stages declare."""

from collections.abc import Iterator, Sequence
from pkgutil import resolve_name
from typing import Any

from corpusmill.recipe.models import Recipe
from corpusmill.runtime.declaration import Pin, Stage
from corpusmill.runtime.pieces import fingerprint
from corpusmill.runtime.settings import is_of_a_source, restricted, values_of
from corpusmill.store.work import WorkFolder

Pinned = dict[str, Any]
"""By the pin's name, or `SOURCE/NAME` if each source has its own. A pin that the recipe does not need is absent."""


def pins_of(stages: Sequence[Stage]) -> list[Pin]:
    return list(dict.fromkeys(pin for stage in stages for pin in stage.pins))


def needed_pins(stages: Sequence[Stage], recipe: Recipe) -> Iterator[tuple[Pin, str, Recipe]]:
    """Each with its source's name and recipe. A pin of the whole recipe comes once, with an empty name."""
    sources = recipe.by_source()
    for stage in stages:
        for pin in stage.pins:
            if any(map(is_of_a_source, pin.settings)):
                yield from ((pin, name, own) for name, own in sources.items() if stage.wanted(own))
            else:
                yield pin, "", recipe


def stored_name(pin: Pin, source: str) -> str:
    return f"{source}/{pin.name}" if source else pin.name


def fetch_pins(stages: Sequence[Stage], recipe: Recipe, work: WorkFolder) -> Pinned:
    fetched = {
        stored_name(pin, source): resolve_name(pin.fetch)(restricted(own, pin.settings), work)
        for pin, source, own in needed_pins(stages, recipe)
    }
    return {name: value for name, value in fetched.items() if value}


def seen_from(source: str, pinned: Pinned) -> Pinned:
    """The whole recipe's pins and the source's own, by their plain names."""
    return {name.rpartition("/")[2]: value for name, value in pinned.items() if name.rpartition("/")[0] in ("", source)}


def pinned_settings(stages: Sequence[Stage], recipe: Recipe) -> str:
    """A fingerprint, by which a later task sees that the recipe was changed during the run."""
    needed = needed_pins(stages, recipe)
    return fingerprint({stored_name(pin, source): values_of(own, pin.settings) for pin, source, own in needed})
