"""What a validator accepts beyond its type, said so that the JSON Schema knows it too."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

# A pattern and not an enum, so that editors accept these words and do not offer them.
YES_OR_NO = {"type": ["boolean", "string"], "pattern": "^(on|off|yes|no)$"}


@dataclass(frozen=True)
class Spelt:
    """An annotation that rewrites a type's schema. It costs nothing until a schema is asked for."""

    rewrite: Callable[[JsonSchemaValue], JsonSchemaValue]

    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return self.rewrite(handler(core))


def either(*forms: JsonSchemaValue) -> JsonSchemaValue:
    flat = [one for form in forms for one in (form["anyOf"] if set(form) == {"anyOf"} else [form])]
    return {"anyOf": [form for index, form in enumerate(flat) if form not in flat[:index]]}


def also(*forms: JsonSchemaValue) -> Spelt:
    return Spelt(lambda usual: either(usual, *forms))


def item_or_list(array: JsonSchemaValue) -> JsonSchemaValue:
    # Behind a validator, pydantic no longer knows that a length is a list's.
    array = {"minItems" if key == "minLength" else key: value for key, value in array.items()}
    return either(array["items"], array)


def among(*names: str) -> Spelt:
    return Spelt(lambda _: {"enum": list(names)})
