"""The recipe's `cluster` section, which the Airflow operators take too."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationError, field_validator, model_validator

from corpusmill.errors import UserError
from corpusmill.recipe.section import Section, explain, unknown


class ClusterSettings(Section):
    kind: str
    name: str = ""
    """Tells apart the clusters of one DAG run."""
    startup_timeout: float = Field(default=300, gt=0)


class LocalSettings(ClusterSettings):
    kind: Literal["local"] = "local"
    workers: int | None = Field(default=None, ge=1)
    lease: float = Field(default=600, gt=0)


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


_KINDS: dict[str, type[ClusterSettings]] = {"local": LocalSettings, "existing": ExistingSettings}


def _of_its_kind(given: Any) -> Any:
    if isinstance(given, ClusterSettings):
        return given
    if not isinstance(given, Mapping):
        raise ValueError(f"expected a section such as {{kind: local}}, not {given!r}")
    kind = str(given.get("kind", "local"))
    if kind not in _KINDS:
        raise ValueError(unknown("kind", kind, _KINDS))
    return _KINDS[kind].model_validate(given)


AnyCluster = Annotated[SerializeAsAny[ClusterSettings], BeforeValidator(_of_its_kind)]


class _Alone(Section):
    cluster: AnyCluster


def parse_cluster(given: Mapping[str, Any]) -> ClusterSettings:
    try:
        return _Alone.model_validate({"cluster": given}).cluster
    except ValidationError as error:
        raise UserError(explain(error)) from None
