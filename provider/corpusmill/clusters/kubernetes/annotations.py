"""The labels and annotations by which any process knows whose a RayCluster is, who uses it, and until when."""

from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime, timedelta

from corpusmill.clusters.kubernetes.api import Object
from corpusmill.clusters.names import label_value, stable_name

MANAGED = {"app.kubernetes.io/managed-by": "corpusmill"}
EXPIRES = "corpusmill/expires-at"
ENDS_BY = "corpusmill/ends-by"
"""When all of its deadlines together have passed."""
READY_AT = "corpusmill/first-ready-at"
CACHE_OF = "corpusmill/cache-of"
"""On a Fluid object: the RayCluster that it goes with."""
_USER = "corpusmill/user."


def _key(field: str) -> str:
    return f"corpusmill/{field.replace('_', '-')}"


def annotations_of(cluster: Object) -> dict[str, str]:
    return dict(cluster["metadata"].get("annotations", {}))


@dataclass(frozen=True)
class Owner:
    deployment: str = ""
    """Empty for a run in one process, of which no scheduler knows."""
    dag_id: str = ""
    run_id: str = ""

    @classmethod
    def of(cls, cluster: Object) -> "Owner":
        return cls(*(annotations_of(cluster).get(_key(field.name), "") for field in fields(cls)))

    @property
    def annotations(self) -> dict[str, str]:
        return {_key(field): value for field, value in asdict(self).items() if value}

    @property
    def labels(self) -> dict[str, str]:
        return MANAGED | {key: label_value(value) for key, value in self.annotations.items()}


def user_key(user: str) -> str:
    return _USER + stable_name(user)


def users_of(cluster: Object) -> list[str]:
    return [user for key, user in annotations_of(cluster).items() if key.startswith(_USER)]


def stamp(seconds_ahead: float = 0) -> str:
    return (datetime.now(UTC) + timedelta(seconds=seconds_ahead)).isoformat(timespec="milliseconds")


def seconds_since(cluster: Object, key: str) -> float:
    """Negative for a time to come, and 0 for one that is missing or that somebody has garbled."""
    try:
        return (datetime.now(UTC) - datetime.fromisoformat(annotations_of(cluster)[key])).total_seconds()
    except (KeyError, TypeError, ValueError):
        return 0
