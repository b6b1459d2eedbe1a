"""What every section of a recipe has in common: strict keys, an off switch, and readable errors."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, WrapSerializer, model_validator

from corpusmill.recipe.spellings import YES_OR_NO, Spelt, also, item_or_list


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is not among `known`, suggesting the nearest one."""
    choices = list(known)
    nearest = get_close_matches(str(name).lower(), choices, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {what} {name!r}; {hint}"


class Section(BaseModel):
    # Deferred, because a worker imports these classes and never validates with them.
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _suggest_keys(cls, given: Any) -> Any:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        if isinstance(given, Mapping):
            if strangers := [key for key in given if key not in keys]:
                raise ValueError(" ".join(unknown("key", key, keys) for key in strangers))
        elif not isinstance(given, cls):
            raise ValueError(f"expected a section with keys such as {', '.join(keys)}, not {given!r}")
        return given


def _switch(given: Any) -> Any:
    if given is False or given in ("off", "no"):
        return None
    return {} if given is True or given is None or given in ("on", "yes") else given


T = TypeVar("T")

Switched = Annotated[
    T | None,
    BeforeValidator(_switch),
    WrapSerializer(lambda value, dump: False if value is None else dump(value)),
    also(YES_OR_NO),
]
"""A section that `false` switches off. Off is None in the model, and `false` again when dumped."""

Several = Annotated[
    tuple[T, ...],
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
    Spelt(item_or_list),
]
"""A list that may be written as its only item."""


def explain(error: ValidationError) -> str:
    """One line for each fault, led by the key's dotted path."""
    lines = []
    for fault in error.errors():
        where = ".".join(str(step) for step in fault["loc"])
        what = "is required" if fault["type"] == "missing" else fault["msg"].removeprefix("Value error, ")
        if fault["type"] not in ("missing", "value_error"):
            what += f", not {fault['input']!r}"
        lines.append(f"{where}: {what}" if where else what)
    return "\n".join(lines)
