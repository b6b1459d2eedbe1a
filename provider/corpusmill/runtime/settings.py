"""The part of a recipe that a stage or a pin declares. Keys are written as in `language.keep`."""

from collections.abc import Collection
from typing import Any, TypeVar

from pydantic import BaseModel

from corpusmill.recipe.models import Recipe
from corpusmill.recipe.sources import SOURCE_KEYS

Model = TypeVar("Model", bound=BaseModel)


def _keys_inside(name: str, keys: Collection[str]) -> list[str]:
    return [key.removeprefix(f"{name}.") for key in keys if key.startswith(f"{name}.")]


def restricted(section: Model, keys: Collection[str]) -> Model:
    """A copy in which any other key raises AttributeError."""
    copy = section.model_copy()
    for name in type(section).model_fields.keys() - set(keys):
        if not (inner := _keys_inside(name, keys)):
            del vars(copy)[name]
        elif (value := getattr(section, name)) is not None:
            vars(copy)[name] = restricted(value, inner)
    return copy


def is_of_a_source(key: str) -> bool:
    return key.partition(".")[0] in SOURCE_KEYS


def values_by_source(recipe: Recipe, keys: Collection[str]) -> list[tuple[str, dict[str, Any]]]:
    return [(name, values_of(own, keys)) for name, own in recipe.by_source().items()]


def values_of(section: BaseModel, keys: Collection[str]) -> dict[str, Any]:
    """As JSON, for a fingerprint."""
    values = section.model_dump(mode="json", include={key for key in keys if "." not in key})
    for name in {key.partition(".")[0] for key in keys} - values.keys():
        inner = getattr(section, name)
        values[name] = inner and values_of(inner, _keys_inside(name, keys))
    return values
