"""The recipe's `cluster` section, which the Airflow operators take too."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from corpusmill.recipe.kubernetes_values import shaped
from corpusmill.recipe.section import Section
from corpusmill.recipe.spellings import Spelt, also

_TIME = r"(\d+(?:\.\d+)?) ?([smhd]?)"
UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def _seconds(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if found := re.fullmatch(_TIME, given):
        return float(found[1]) * UNITS[found[2]]
    raise ValueError(f"expected seconds, or a time such as 15m, 6h or 2d, not {given!r}")


Seconds = Annotated[
    float,
    BeforeValidator(_seconds),
    Field(gt=0, le=366 * UNITS["d"]),
    Spelt(lambda _: {"title": "time", "type": ["number", "string"], "exclusiveMinimum": 0, "pattern": f"^{_TIME}$"}),
]
VariableName = Annotated[str, shaped(r"[A-Za-z_][A-Za-z0-9_]*", "the name of an environment variable")]


def is_an_endpoint(address: str) -> bool:
    return re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?", address) is not None


class Storage(Section):
    conn_id: str | None = Field(default=None, description="An Airflow connection that holds S3 keys.")
    endpoint: str | None = Field(
        default=None, description="The address of a server other than Amazon's. Overrides the connection's."
    )
    region: str | None = Field(default=None, description="The region. Overrides the connection's.")

    @field_validator("endpoint")
    @classmethod
    def _has_no_credentials(cls, endpoint: str | None) -> str | None:
        if endpoint is not None and not is_an_endpoint(endpoint):
            raise ValueError("give the server's address without credentials, such as https://s3.example.com")
        return endpoint

    @property
    def variables(self) -> dict[str, str]:
        given = {"AWS_ENDPOINT_URL_S3": self.endpoint, "AWS_REGION": self.region}
        return {name: value for name, value in given.items() if value}


class ClusterSettings(Section):
    kind: str = Field(description="Decides which other keys there are.")
    name: str = Field(
        default="",
        description="Tasks of one DAG run share the cluster of the same name. By default, the task group's id.",
    )
    startup_timeout: Seconds = Field(default=300, description="How long Ray may take to become ready.")
    storage: Storage = Field(default=Storage(), description="How the cluster's processes reach [S3](storage.md).")
    env_from_connections: dict[VariableName, str] = Field(
        default={},
        description="Variables for the cluster's processes, each with the Airflow connection whose password it holds.",
    )

    @property
    def has_secrets(self) -> bool:
        return bool(self.storage.conn_id or self.env_from_connections)

    @property
    def has_gpus(self) -> bool:
        return False


class LocalSettings(ClusterSettings):
    kind: Literal["local"] = Field(
        default="local", description="A one-node Ray [on this host](clusters.md#local), for one run."
    )
    workers: Annotated[
        Annotated[int, Field(ge=1)] | None,
        BeforeValidator(lambda n: None if n == "auto" else n),
        also({"const": "auto"}),
    ] = Field(default=None, description="The cores to use. By default, and with `auto`, all.")
    lease: Seconds = Field(
        default=600,
        description="Under a scheduler, the cluster ends by itself when no task has used it for this long. A later "
        "task starts it again.",
    )
    always_ray: bool = Field(
        default=False, description="Start Ray even for a [direct run](running.md#small-runs) that could do without it."
    )


class ExistingSettings(ClusterSettings):
    kind: Literal["existing"] = Field(
        default="existing", description="A Ray cluster that is [already running](clusters.md#existing)."
    )
    conn_id: str | None = Field(
        default=None, description="An Airflow [connection](airflow.md#connection) of type `ray`."
    )
    address: str | None = Field(
        default=None,
        description="In place of `conn_id`: the dashboard's address, with the token in `RAY_AUTH_TOKEN`. A direct "
        "run needs this form.",
    )
    python: str = Field(default="python", description="The nodes' Python, with corpusmill installed.")

    @field_validator("address")
    @classmethod
    def _is_a_dashboard(cls, address: str | None) -> str | None:
        if address is not None and not is_an_endpoint(address):
            raise ValueError("give the dashboard's address without credentials, such as http://ray-head:8265")
        return address

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if (self.conn_id is None) == (self.address is None):
            raise ValueError("an existing cluster needs either conn_id or address")
        if self.storage != Storage():
            # All that travels with a job shows in Ray's logs and on its workers' command lines.
            raise ValueError("an existing cluster reaches storage with its own nodes' settings, so leave storage out")
        if self.env_from_connections:
            raise ValueError("an existing cluster's nodes have their own variables, so leave env_from_connections out")
        return self
