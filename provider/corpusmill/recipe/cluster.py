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


def _is_an_endpoint(address: str) -> bool:
    return re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?", address) is not None


class Storage(Section):
    """How the cluster's processes reach S3."""

    conn_id: str | None = None
    endpoint: str | None = None
    region: str | None = None

    @field_validator("endpoint")
    @classmethod
    def _has_no_credentials(cls, endpoint: str | None) -> str | None:
        if endpoint is not None and not _is_an_endpoint(endpoint):
            raise ValueError("give the server's address without credentials, such as https://s3.example.com")
        return endpoint

    @property
    def variables(self) -> dict[str, str]:
        given = {"AWS_ENDPOINT_URL_S3": self.endpoint, "AWS_REGION": self.region}
        return {name: value for name, value in given.items() if value}


class ClusterSettings(Section):
    kind: str
    name: str = ""
    """Tells apart the clusters of one DAG run."""
    startup_timeout: Seconds = 300
    storage: Storage = Storage()


class LocalSettings(ClusterSettings):
    kind: Literal["local"] = "local"
    workers: Annotated[Annotated[int, Field(ge=1)] | None, BeforeValidator(lambda n: None if n == "auto" else n)] = None
    lease: Seconds = 600


class ExistingSettings(ClusterSettings):
    kind: Literal["existing"] = "existing"
    conn_id: str | None = None
    address: str | None = None
    python: str = "python"

    @field_validator("address")
    @classmethod
    def _is_a_dashboard(cls, address: str | None) -> str | None:
        if address is not None and not _is_an_endpoint(address):
            raise ValueError("give the dashboard's address without credentials, such as http://ray-head:8265")
        return address

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if (self.conn_id is None) == (self.address is None):
            raise ValueError("an existing cluster needs either conn_id or address")
        if self.storage != Storage():
            # All that travels with a job shows in Ray's logs and on its workers' command lines.
            raise ValueError("an existing cluster reaches storage with its own nodes' settings, so leave storage out")
        return self
