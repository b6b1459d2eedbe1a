"""The recipe's `cluster` section, which the Airflow operators take too."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from corpusmill.recipe.section import Section

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def _seconds(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd]?)", given):
        return float(found[1]) * _UNITS[found[2]]
    raise ValueError(f"expected seconds, or a time such as 15m, 6h or 2d, not {given!r}")


Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0, le=366 * _UNITS["d"])]


class ClusterSettings(Section):
    kind: str
    name: str = ""
    """Tells apart the clusters of one DAG run."""
    startup_timeout: Seconds = 300


class LocalSettings(ClusterSettings):
    kind: Literal["local"] = "local"
    workers: int | None = Field(default=None, ge=1)
    lease: Seconds = 600


class ExistingSettings(ClusterSettings):
    kind: Literal["existing"] = "existing"
    conn_id: str | None = None
    address: str | None = None
    python: str = "python"

    @field_validator("address")
    @classmethod
    def _is_a_dashboard(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?", address):
            raise ValueError("give the dashboard's address without credentials, such as http://ray-head:8265")
        return address

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if (self.conn_id is None) == (self.address is None):
            raise ValueError("an existing cluster needs either conn_id or address")
        return self
