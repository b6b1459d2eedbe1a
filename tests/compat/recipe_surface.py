"""Describes a recipe's keys and presets, for `breaks.py`."""

import json
from itertools import islice

from corpusmill.recipe.loading import load_recipe
from corpusmill.recipe.schema import schema_text
from tests.compat.breaks import path

_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_BOUNDS = {"minimum": min, "exclusiveMinimum": min, "maximum": max, "exclusiveMaximum": max}


def accepted(schema):
    """The types that one alternative of a JSON Schema takes, or else its values."""
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else []):
        return {f"{_JSON_TYPES[type(value)]}={value}" for value in values}
    kinds = schema.get("type", [*_JSON_TYPES.values(), "array", "object"])
    return {kinds} if isinstance(kinds, str) else set(kinds)


def _alternatives(schema, definitions):
    if "$ref" in schema:
        return _alternatives(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    inner = [one for word in ("anyOf", "oneOf") for one in schema.get(word, ())]
    return [found for one in inner for found in _alternatives(one, definitions)] if inner else [schema]


def _keys(at, schemas, definitions, is_required=False):
    alternatives = [found for schema in schemas for found in _alternatives(schema, definitions)]
    facts = {"has": sorted(set().union(*map(accepted, alternatives)))}
    if "default" in schemas[0]:
        facts["default"] = schemas[0]["default"]
    numbers = [one for one in alternatives if accepted(one) <= {"integer", "number"}]
    for bound, widest in _BOUNDS.items():
        if numbers and all(bound in one for one in numbers):
            facts[bound] = widest(one[bound] for one in numbers)
    yield at, facts | ({"required": True} if is_required else {})

    sections = [one for one in alternatives if "properties" in one]
    if at == path("recipe", "cluster"):
        # The kinds share names such as `workers`, and one must not stand in for another's.
        for section in sections:
            yield from _keys(path(at, section["properties"]["kind"]["const"]), [section], definitions)
        return
    for name in dict.fromkeys(name for section in sections for name in section["properties"]):
        own = [section["properties"][name] for section in sections if name in section["properties"]]
        yield from _keys(path(at, name), own, definitions, all(name in one.get("required", ()) for one in sections))
    for step, word in (("[]", "items"), ("*", "additionalProperties")):
        if inner := [one[word] for one in alternatives if isinstance(one.get(word), dict)]:
            # Where one section may stand for a list of them, its keys are listed already.
            yield from islice(_keys(path(at, step), inner, definitions), 1 if sections else None)


def _settings(at, value):
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _settings(path(at, name), inner)
    else:
        yield at, {"value": value}


def recipe_surface():
    schema = json.loads(schema_text())
    definitions = schema["definitions"]
    # Every signal's bound has the same keys, which are listed once, under `*`.
    for bounds in _alternatives(schema["properties"]["filter"], definitions):
        yield from ((path("signal", signal), {}) for signal in bounds.pop("properties", ()))
    yield from _keys("recipe", [schema], definitions)
    presets = _alternatives(schema["properties"]["preset"], definitions)
    for preset in (preset for alternative in presets for preset in alternative.get("enum", ())):
        recipe = load_recipe({"input": "/in", "output": "/out", "preset": preset})
        yield from _settings(path("preset", preset), recipe.to_dict())
