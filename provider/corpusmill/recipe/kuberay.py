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
from corpusmill.recipe.spellings import also

_HOUR = 3600
RAY_CONTAINER = "ray"
HEAD_GROUP = "headgroup"
_MOST_AUTO_WORKERS = 16


class Toleration(Section):
    key: LabelKey = Field(description="The taint's key.")
    value: LabelValue | None = Field(default=None, description="The taint's value. By default, any.")
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = Field(
        default=None, description="The taint's effect. By default, any."
    )


class Volume(Section):
    mount_path: AbsolutePath = Field(description="Where the pod sees it.")
    claim: Name | None = Field(default=None, description="The PersistentVolumeClaim to mount.")
    config_map: Name | None = Field(default=None, description="The ConfigMap to mount.")
    secret: Name | None = Field(default=None, description="The Secret to mount.")
    host_path: AbsolutePath | None = Field(default=None, description="The node's folder to mount.")
    read_only: bool = Field(default=False, description="Whether writing is refused.")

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

    image: Image | None = Field(default=None, description="The container's image.")
    image_pull_secrets: Several[Name] = Field(default=(), description="The Secrets for pulling the image.")
    service_account: Name | None = Field(default=None, description="The pods' ServiceAccount.")
    node_selector: dict[LabelKey, LabelValue] = Field(
        default_factory=dict, description="The labels that a node must have."
    )
    tolerations: Several[Toleration] = Field(default=(), description="The taints that a node may have.")
    volumes: Several[Volume] = Field(default=(), description="Each volume has one source, or else is empty.")
    env: dict[
        str, Annotated[str | SecretKey, BeforeValidator(_variable), also({"type": "boolean"}, {"type": "null"})]
    ] = Field(
        default_factory=dict,
        description="Environment variables. Plain values are visible in Airflow, so keep secrets in Secrets.",
    )
    env_from_secrets: Several[Name] = Field(default=(), description="Secrets whose keys all become variables.")
    pod_template: dict[Literal["metadata", "spec"], dict[str, Any]] = Field(
        default_factory=dict,
        description="A pod's `metadata` and `spec`, merged over all the other keys. Containers merge by name, and "
        "Ray's is `ray`.",
    )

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
    cpu: Cpu = Field(default="2", description="Cores for each pod, as both request and limit.")
    memory: Memory = Field(
        default="8Gi", description="Memory for each pod, as both request and limit. See [Sizing](sizing.md)."
    )
    gpus: Count = Field(default=0, description="GPUs for each pod.")
    gpu_resource: LabelKey = Field(default="nvidia.com/gpu", description="The resource name of those GPUs.")
    gpu_kind: str | None = Field(default=None, description="One of a [pool's](pools.md) kinds of GPU.")

    @model_validator(mode="after")
    def _has_gpus_of_its_kind(self) -> Self:
        if self.gpu_kind and not self.gpus:
            raise ValueError("gpu_kind needs a number of gpus")
        return self


class Workers(Group):
    name: Annotated[str, shaped("[a-z]([a-z0-9-]{0,28}[a-z0-9])?", "a short name in lower case")] = Field(
        default="workers", description="The group's name, which must be unique."
    )
    replicas: Count | Literal["auto"] | None = Field(
        default=None,
        description="The pods to start with: by default `min_replicas`, or else 1. "
        "[`auto`](clusters.md#auto-workers) follows the input's size.",
    )
    min_replicas: Count | None = Field(
        default=None,
        description="The minimum number of pods, all in the gang. By default `replicas`, or 1 with `auto`.",
    )
    max_replicas: Count | None = Field(
        default=None,
        description="The maximum number of pods. By default `replicas`, or 16 with `auto`. Without `auto`, a "
        "maximum above the minimum switches autoscaling on.",
    )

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

    conn_id: str | None = Field(
        default=None,
        description="A connection of the cncf-kubernetes provider. By default `kubernetes_default`, and without that "
        "the pod's own account, or else your kubeconfig. A direct run always uses your kubeconfig.",
    )
    access: Literal["auto", "service", "proxy"] = Field(
        default="auto",
        description="How jobs reach Ray. `auto` is the head's `service` from inside the cluster, and the API "
        "server's `proxy` from outside.",
    )
    dashboard_url: (
        Annotated[str, shaped(r"https?://[^\s@]+", "an address such as https://{name}.ray.example.com")] | None
    ) = Field(
        default=None,
        description="The dashboard's address in task links, such as an ingress at "
        "`https://{name}.ray.example.com`. `{namespace}` is filled in too. By default, the head's service.",
    )
    scheduler: Literal["volcano", "yunikorn", "default"] = Field(
        default="volcano",
        description="The pod scheduler. `default` has no queues or gangs. KubeRay's scheduler plugin, if it is on, "
        "overrides `default`.",
    )


class RaySettings(Pods, ClusterSettings):
    """What a run needs, on whichever Kubernetes cluster."""

    image: Image = Field(
        description="The [worker image](images.md). It must hold the version of corpusmill that Airflow has, so "
        "upgrade both, between runs."
    )
    priority_class: Name | None = Field(default=None, description="The PriorityClass of the gang and its pods.")
    head: Group = Field(default=Group(), description="Ray's head, which runs no tasks and is not preemptable.")
    workers: Several[
        Annotated[
            Workers,
            BeforeValidator(lambda given: {"replicas": given} if given == "auto" else given),
            also({"const": "auto"}),
        ]
    ] = Field(default=(Workers(),), description="Groups of workers. `auto` stands for `{replicas: auto}`.")
    cache: Cache | None = Field(default=None, description="A cache of the input near the pods.")
    data: Several[str] = Field(
        default=(),
        description="What a job of your own reads, for placement and prefetch. By default, the recipe's input.",
    )
    python: str = Field(default="python", description="The image's Python, with corpusmill installed.")
    queue_timeout: Seconds = Field(
        default=6 * _HOUR,
        description="The [time](clusters.md#deadlines) that the gang may wait for its queue, a quota or room on nodes.",
    )
    startup_timeout: Seconds = Field(
        default=_HOUR / 4, description="How long pods may take to pull their image and start Ray."
    )
    run_timeout: Seconds = Field(
        default=7 * 24 * _HOUR, description="How long the cluster may live after it is first ready."
    )
    lease: Seconds = Field(
        default=_HOUR,
        description="How far ahead tasks set the expiry time that the [reaper](clusters.md#the-reaper) goes by.",
    )

    @property
    def has_gpus(self) -> bool:
        return any(group.gpus for group in self.workers)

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
    kind: Literal["kuberay"] = Field(
        default="kuberay", description="A [RayCluster for each run](clusters.md#kuberay), on one Kubernetes cluster."
    )
    namespace: Name | None = Field(default=None, description="By default the connection's, or else `default`.")
    queue: QueueName | None = Field(
        default=None,
        description="The scheduler's queue. By default, Volcano's `default`, or what YuniKorn's placement rules "
        "decide.",
    )

    @model_validator(mode="after")
    def _fits_its_site(self) -> Self:
        if self.queue and self.scheduler == "default":
            raise ValueError("queue needs scheduler: volcano or yunikorn")
        if any(group.gpu_kind for group in (self.head, *self.workers)):
            raise ValueError("gpu_kind is for a pool, which says what each kind means; here, give a node_selector")
        return self
