"""From a `cluster` section to the settings of its kind."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny, ValidationError

from corpusmill.errors import UserError
from corpusmill.recipe.cluster import ClusterSettings, ExistingSettings, LocalSettings
from corpusmill.recipe.kuberay import KubeRaySettings, RaySettings
from corpusmill.recipe.pool import PoolSettings
from corpusmill.recipe.section import Section, explain, unknown

KINDS: dict[str, type[ClusterSettings]] = {
    "local": LocalSettings,
    "existing": ExistingSettings,
    "kuberay": KubeRaySettings,
    "pool": PoolSettings,
}
_MOST_DATA_LOCATIONS = 1000


def _of_its_kind(given: Any) -> Any:
    if isinstance(given, ClusterSettings):
        return given
    if not isinstance(given, Mapping):
        raise ValueError(f"expected a section such as {{kind: local}}, not {given!r}")
    kind = str(given.get("kind", "local"))
    if kind not in KINDS:
        raise ValueError(unknown("kind", kind, KINDS))
    return KINDS[kind].model_validate(given)


AnyCluster = Annotated[SerializeAsAny[ClusterSettings], BeforeValidator(_of_its_kind)]


class _Alone(Section):
    cluster: AnyCluster


def parse_cluster(given: Mapping[str, Any]) -> ClusterSettings:
    try:
        return _Alone.model_validate({"cluster": given}).cluster
    except ValidationError as error:
        raise UserError(explain(error)) from None


def _few(locations: Sequence[str]) -> tuple[str, ...]:
    """Of a list too long for a Kubernetes object or an Airflow Variable, the deepest give way to their folders."""
    while len(locations) > _MOST_DATA_LOCATIONS and (depth := max(one.count("/") for one in locations)) > 1:
        folders = (one.rpartition("/")[0] if one.count("/") == depth else one for one in locations)
        locations = list(dict.fromkeys(folders))
    return tuple(locations)


def with_data(settings: ClusterSettings, inputs: Sequence[str]) -> ClusterSettings:
    """For placing the cluster near them, and prefetching them."""
    takes_them = isinstance(settings, RaySettings) and not settings.data
    return settings.model_copy(update={"data": _few(inputs)}) if takes_them else settings
