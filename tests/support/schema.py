"""The recipe's JSON Schema, as an editor applies it."""

import json
from functools import cache

import yaml
from jsonschema.validators import validator_for

from corpusmill.recipe.schema import schema_text


@cache
def validator():
    schema = json.loads(schema_text())
    return validator_for(schema)(schema)


def as_an_editor_reads(text):
    """With numbers for `0.8` and `2026`, where our own loader may leave text, and with no dates."""
    return json.loads(json.dumps(yaml.safe_load(text), default=str))
