"""The JSON Schema of a recipe as users write it, for their editors."""

import json
import re
from functools import reduce
from operator import or_
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from corpusmill.recipe.added_signals import BOILERPLATE_LINES, CONTAMINATION, PERPLEXITY, REPEATED_BYTES
from corpusmill.recipe.cluster import ClusterSettings, LocalSettings
from corpusmill.recipe.cluster_kinds import KINDS
from corpusmill.recipe.models import Recipe
from corpusmill.recipe.signals import CHAT_SIGNALS, CODE_SIGNALS, PII_ON_REQUEST, SECTION_OF_SIGNAL, pii_signal
from corpusmill.recipe.spellings import YES_OR_NO, either

_LINK = re.compile(r"\[([^\]]+)\]\(\S+?\)")


class AsWritten(GenerateJsonSchema):
    """The ways in which every section is laxer, or stricter, than its types."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        # To an editor, the folder `2026` is a number.
        return {**super().str_schema(schema), "type": ["string", "number"]}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return dict(YES_OR_NO)

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        # Pydantic's patternProperties would let the keys that miss the pattern through.
        keys, values = self.generate_inner(schema["keys_schema"]), self.generate_inner(schema["values_schema"])
        return {"type": "object", "propertyNames": keys, "additionalProperties": values}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        # An editor types a default in for the user, and a section spelt out would hide its preset.
        is_plain = isinstance(schema.get("default"), str | int | float)
        return super().default_schema(schema) if is_plain else self.generate_inner(schema["schema"])

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        model = schema["cls"]
        if model is ClusterSettings:
            # Here and not in its annotation, or every job would build the validators of all kinds.
            return self.generate_inner(TypeAdapter(reduce(or_, KINDS.values())).core_schema)
        section = super().model_schema(schema)
        if model in KINDS.values() and model is not LocalSettings:
            section["required"] = ["kind", *section.get("required", [])]
        return section


def recipe_schema() -> JsonSchemaValue:
    schema = Recipe.model_json_schema(ref_template="#/definitions/{model}", schema_generator=AsWritten)
    definitions = schema.pop("$defs")
    signals = [*SECTION_OF_SIGNAL, *map(pii_signal, PII_ON_REQUEST), BOILERPLATE_LINES, CONTAMINATION]
    signals += [*CODE_SIGNALS, *CHAT_SIGNALS, REPEATED_BYTES, PERPLEXITY]
    for section in (schema, definitions["Source"]):
        keys = section["properties"]
        bounds = keys["filter"]["anyOf"][0]
        bounds["properties"] = dict.fromkeys(signals, bounds["additionalProperties"])
        for name in keys.keys() - {"input", "sources", "output"}:
            notes = {note: keys[name].pop(note) for note in ("description", "default") if note in keys[name]}
            keys[name] = notes | either(keys[name], {"type": "null"})
    schema |= {"if": {"required": ["sources"]}, "else": {"required": ["input"]}}
    for section in (schema, *definitions.values()):
        for key in section.get("properties", {}).values():
            # They lead to pages of the manual, which an editor does not have.
            key["description"] = _LINK.sub(r"\1", key["description"])
    # Draft 7 is the one that every YAML editor knows.
    dialect = {"$schema": "http://json-schema.org/draft-07/schema#"}
    return dialect | schema | {"title": "corpusmill recipe", "definitions": definitions}


def schema_text() -> str:
    return json.dumps(recipe_schema(), indent=2) + "\n"
