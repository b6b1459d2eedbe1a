"""The recipe's `mix` section."""

import re
from collections.abc import Collection
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from corpusmill.recipe.section import Section, unknown
from corpusmill.recipe.spellings import also

_POWERS = {"": 0, "k": 3, "m": 6, "b": 9, "t": 12}


def _token_count(given: Any) -> int:
    if not (found := re.fullmatch(r"(\d[\d_]*\.?\d*(?:e\+?\d\d?)?) ?([kmbt]?)", str(given).strip().lower())):
        raise ValueError(f"expected a number of tokens, such as 5000000, 500M or 1.5T, not {given!r}")
    return int(Decimal(found[1].replace("_", "")).scaleb(_POWERS[found[2]]))


TokenCount = Annotated[int, Field(ge=1), BeforeValidator(_token_count), also({"type": "string"})]


class Mix(Section):
    tokens: TokenCount | None = Field(
        None, description="The size of the training set, such as `100B`. By default, the most that needs no repeat."
    )
    weights: dict[str, Annotated[float, Field(ge=0)]] = Field(
        {}, description="Each source's share of the tokens. By default, the share that it has of the kept tokens."
    )
    max_repeats: int = Field(1, ge=1, le=10_000, description="How often a document may appear.")
    validation: float = Field(0, ge=0, lt=1, description="The share of each source's documents that is held out.")
    seed: int = Field(0, ge=0, description="Decides the order, and which documents are held out or left out.")
    sequence_length: Annotated[int, Field(ge=2, lt=1 << 31)] | None = Field(
        None, description="[Pack](mix.md#packing) documents into sequences of at most this many tokens."
    )

    def check_weights(self, sources: Collection[str]) -> None:
        """Raises ValueError."""
        if not self.weights:
            return
        if not sources:
            raise ValueError("mix.weights needs sources in place of input")
        for name in (name for name in self.weights if name not in sources):
            raise ValueError("mix.weights: " + unknown("source", name, sources))
        for name in (name for name in sources if name not in self.weights):
            raise ValueError(f"mix.weights lacks the source {name}. A weight of 0 leaves it out")
        if not any(self.weights.values()):
            raise ValueError("mix.weights are all 0")


def exactly(number: float) -> Fraction:
    """As it was written. As a float, a tenth of 1,000 is more than 100."""
    return Fraction(str(number))
