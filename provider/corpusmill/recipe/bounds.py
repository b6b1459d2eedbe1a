"""The entries of the recipe's `filter` section."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from corpusmill.recipe.languages import LanguageCode
from corpusmill.recipe.rules import Side
from corpusmill.recipe.section import Section


def _limit(given: Any) -> float | Literal[False] | None:
    # Spelt out because 0 == False in Python, and a limit of 0 must not lift the bound.
    if given is None or given is False:
        return given
    try:
        if given is not True and math.isfinite(float(given)):
            return float(given)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"expected a number, or false to lift the bound, not {given!r}")


Limit = Annotated[
    float | Literal[False] | None,
    PlainValidator(_limit, json_schema_input_type=float | Literal[False] | None),
    PlainSerializer(lambda limit: limit),
]


class Range(Section):
    min: Limit = Field(default=None, description="Drop documents below this. `false` lifts a rule's limit.")
    max: Limit = Field(default=None, description="Drop documents above this. `false` lifts a rule's limit.")

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if isinstance(self.min, float) and isinstance(self.max, float) and self.min > self.max:
            raise ValueError(f"min {self.min:g} is above max {self.max:g}")
        return self


class Bound(Range):
    top: Annotated[float, Field(gt=0, le=1)] | None = Field(
        default=None, description="Keep only this [share](recipes.md#top-and-bottom), with the highest values."
    )
    bottom: Annotated[float, Field(gt=0, le=1)] | None = Field(
        default=None, description="Keep only this share, with the lowest values."
    )
    languages: dict[LanguageCode, Range] = Field(
        default={}, description="Different bounds for some languages, by language code."
    )

    @model_validator(mode="after")
    def _has_one_end(self) -> Self:
        if self.top and self.bottom:
            raise ValueError("give top or bottom, and not both")
        return self

    def limit(self, side: Side, language: str) -> float | Literal[False] | None:
        """The limit for one language: None where the recipe is silent, False where it lifts the bound."""
        own: float | Literal[False] | None = getattr(self.languages.get(language), side, None)
        return getattr(self, side) if own is None else own
