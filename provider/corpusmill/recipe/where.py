"""The entries of the recipe's `where` section, which are conditions on the input's own fields."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from corpusmill.recipe.section import Section, Several

Value = bool | int | float | str
Values = Annotated[Several[Value], Field(min_length=1)]


class Condition(Section):
    model_config = ConfigDict(serialize_by_alias=True, coerce_numbers_to_str=False)

    one_of: Values | None = Field(None, alias="in", description="Keep the documents that have one of these values.")
    not_in: Values | None = Field(None, description="Drop the documents that have one of these values.")
    min: int | float | str | None = Field(None, description="Drop documents below this number, date or text.")
    max: int | float | str | None = Field(None, description="Drop documents above this number, date or text.")

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if all(value is None for value in vars(self).values()):
            raise ValueError("needs in, not_in, min or max")
        return self
