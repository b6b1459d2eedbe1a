"""The settings of a `kuberay` cluster, checked beyond what the API server checks: it accepts specs that never run."""

from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from corpusmill.recipe.cluster import ClusterSettings, Seconds
from corpusmill.recipe.fluid import Cache, below
from corpusmill.recipe.kubernetes_values import (
    AbsolutePath,
    Count,
    Cpu,
    Image,
    LabelKey,
    LabelValue,
    Memory,
    Name,
    QueueName,
    SecretKey,
    shaped,
)
from corpusmill.recipe.section import Section, Several

_HOUR = 3600
RAY_CONTAINER = "ray"
HEAD_GROUP = "headgroup"
_MOST_AUTO_WORKERS = 16


class Toleration(Section):
    key: LabelKey
    value: LabelValue | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None


class Volume(Section):
    mount_path: AbsolutePath
    claim: Name | None = None
    config_map: Name | None = None
    secret: Name | None = None
    host_path: AbsolutePath | None = None
    read_only: bool = False

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if len(list(filter(None, [self.claim, self.config_map, self.secret, self.host_path]))) > 1:
            raise ValueError("give only one of claim, config_map, secret and host_path")
        return self


def _variable(given: Any) -> str | SecretKey:
    if isinstance(given, Mapping):
        return SecretKey.model_validate(given)
    return str(given).lower() if isinstance(given, bool) else "" if given is None else str(given)


class Pods(Section):
    """What can be set for all pods, and again for one group of them."""

    image: Image | None = None
    image_pull_secrets: Several[Name] = ()
    service_account: Name | None = None
    node_selector: dict[LabelKey, LabelValue] = Field(default_factory=dict)
    tolerations: Several[Toleration] = ()
    volumes: Several[Volume] = ()
    env: dict[str, Annotated[str | SecretKey, BeforeValidator(_variable)]] = Field(default_factory=dict)
    env_from_secrets: Several[Name] = ()
    pod_template: dict[Literal["metadata", "spec"], dict[str, Any]] = Field(default_factory=dict)

    @field_validator("pod_template")
    @classmethod
    def _containers_can_be_merged(cls, template: dict[str, Any]) -> dict[str, Any]:
        containers = template.get("spec", {}).get("containers", [])
        if not isinstance(containers, list) or not all(isinstance(one, dict) and "name" in one for one in containers):
            raise ValueError("containers is a list in which each needs a name: ray for Ray's own, or a sidecar's")
        for container in containers:
            if container["name"] != RAY_CONTAINER and "image" not in container:
                raise ValueError(f"the sidecar {container['name']!r} has no image. Ray's own container is named ray.")
        return template

    @field_validator("volumes")
    @classmethod
    def _mount_paths_differ(cls, volumes: tuple[Volume, ...]) -> tuple[Volume, ...]:
        if len({volume.mount_path for volume in volumes}) < len(volumes):
            raise ValueError("two volumes have the same mount_path")
        return volumes


class Group(Pods):
    cpu: Cpu = "2"
    memory: Memory = "8Gi"
    gpus: Count = 0
    gpu_resource: LabelKey = "nvidia.com/gpu"
    gpu_kind: str | None = None

    @model_validator(mode="after")
    def _has_gpus_of_its_kind(self) -> Self:
        if self.gpu_kind and not self.gpus:
            raise ValueError("gpu_kind needs a number of gpus")
        return self


class Workers(Group):
    name: Annotated[str, shaped("[a-z]([a-z0-9-]{0,28}[a-z0-9])?", "a short name in lower case")] = "workers"
    replicas: Count | Literal["auto"] | None = None
    min_replicas: Count | None = None
    max_replicas: Count | None = None

    @property
    def counts(self) -> tuple[int, int, int]:
        """The fewest, the first and the most."""
        if self.replicas == "auto":
            first = self.min_replicas or 1
            return first, first, max(first, _MOST_AUTO_WORKERS) if self.max_replicas is None else self.max_replicas
        first = next(count for count in (self.replicas, self.min_replicas, 1) if count is not None)
        fewest, most = (first if count is None else count for count in (self.min_replicas, self.max_replicas))
        return fewest, first, most

    @model_validator(mode="after")
    def _counts_are_in_order(self) -> Self:
        if list(self.counts) != sorted(self.counts):
            raise ValueError(
                "expected min_replicas <= replicas <= max_replicas, not {}, {} and {}".format(*self.counts)
            )
        return self


class Site(Section):
    """How one Kubernetes cluster is reached, and what schedules its pods."""

    conn_id: str | None = None
    access: Literal["auto", "service", "proxy"] = "auto"
    dashboard_url: (
        Annotated[str, shaped(r"https?://[^\s@]+", "an address such as https://{name}.ray.example.com")] | None
    ) = None
    scheduler: Literal["volcano", "yunikorn", "default"] = "volcano"


class RaySettings(Pods, ClusterSettings):
    """What a run needs, on whichever Kubernetes cluster."""

    image: Image
    priority_class: Name | None = None
    head: Group = Group()
    workers: Several[
        Annotated[Workers, BeforeValidator(lambda given: {"replicas": given} if given == "auto" else given)]
    ] = (Workers(),)
    cache: Cache | None = None
    data: Several[str] = ()
    """What its jobs read. A recipe's tasks fill in its input."""
    python: str = "python"
    queue_timeout: Seconds = 6 * _HOUR
    startup_timeout: Seconds = _HOUR / 4
    run_timeout: Seconds = 7 * 24 * _HOUR
    lease: Seconds = _HOUR

    @property
    def auto_group(self) -> Workers | None:
        return next((group for group in self.workers if group.replicas == "auto"), None)

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        names = [HEAD_GROUP, *(group.name for group in self.workers)]
        if len(set(names)) < len(names):
            raise ValueError("each group of workers needs a name of its own, other than headgroup")
        if not any(group.counts[2] for group in self.workers):
            raise ValueError("the head runs no tasks, so the cluster needs at least one worker")
        if sum(group.replicas == "auto" for group in self.workers) > 1:
            raise ValueError("only one group of workers can be auto")
        return self

    @model_validator(mode="after")
    def _caches_what_the_pods_see(self) -> Self:
        """Fluid takes a plain path for one on the node's own disk."""
        mounts = self.cache.fluid.mount if self.cache and not self.cache.fluid.dataset else ()
        volumes = [*self.volumes, *(volume for group in self.workers for volume in group.volumes)]
        for mount, volume in product(mounts, volumes):
            rest = None if mount.mount_point else below(volume.mount_path, mount.source)
            if rest is not None and volume.host_path != volume.mount_path:
                point = f"pvc://{volume.claim or 'CLAIM'}" if not volume.host_path else f"local://{volume.host_path}"
                raise ValueError(
                    f"the cache's source {mount.source} lies in a volume, so Fluid has to be told where that is: "
                    f"mount: {{source: {mount.source}, mount_point: '{point}{rest}'}}"
                )
        return self


class KubeRaySettings(RaySettings, Site):
    kind: Literal["kuberay"] = "kuberay"
    namespace: Name | None = None
    queue: QueueName | None = None

    @model_validator(mode="after")
    def _fits_its_site(self) -> Self:
        if self.queue and self.scheduler == "default":
            raise ValueError("queue needs scheduler: volcano or yunikorn")
        if any(group.gpu_kind for group in (self.head, *self.workers)):
            raise ValueError("gpu_kind is for a pool, which says what each kind means; here, give a node_selector")
        return self
