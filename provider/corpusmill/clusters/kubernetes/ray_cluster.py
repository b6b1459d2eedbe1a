"""The RayCluster object: how it is written, and which pods it needs before it is of any use."""

from collections import Counter
from decimal import Decimal
from typing import Any

from corpusmill.clusters.jobs_api import DASHBOARD_PORT
from corpusmill.clusters.kubernetes.annotations import Owner
from corpusmill.clusters.kubernetes.api import RAY_CLUSTERS, Object
from corpusmill.clusters.kubernetes.pod_template import pod_template
from corpusmill.clusters.kubernetes.storage_secret import secret_name
from corpusmill.errors import UserError
from corpusmill.recipe.kuberay import HEAD_GROUP, KubeRaySettings

RAY_VERSION = "2.61.0"
# A new head has forgotten every job.
_NOT_TO_BE_MOVED = {
    "volcano.sh/preemptable": "false",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}
# KubeRay's defaults for the head's Service hold only until a template declares a port of its own.
_PORTS = {"gcs-server": 6379, "dashboard": DASHBOARD_PORT}
_AUTOSCALER = {"cpu": "500m", "memory": "512Mi"}

Amounts = dict[str, Decimal]


def with_storage(name: str, settings: KubeRaySettings) -> KubeRaySettings:
    secrets = (*settings.env_from_secrets, *([secret_name(name)] if settings.has_secrets else []))
    return settings.model_copy(update={"env": settings.storage.variables | settings.env, "env_from_secrets": secrets})


def ray_cluster(name: str, settings: KubeRaySettings, owner: Owner) -> Object:
    settings = with_storage(name, settings)
    head = pod_template(settings, settings.head, {"labels": owner.labels, "annotations": _NOT_TO_BE_MOVED}, _PORTS)
    groups = [
        {
            "groupName": group.name,
            **dict(zip(("minReplicas", "replicas", "maxReplicas"), group.counts, strict=True)),
            "rayStartParams": {},
            "template": pod_template(settings, group, {"labels": owner.labels}, {}),
        }
        for group in settings.workers
    ]
    return {
        "apiVersion": RAY_CLUSTERS.api_version,
        "kind": "RayCluster",
        "metadata": {"name": name, "labels": owner.labels, "annotations": owner.annotations},
        "spec": {
            "rayVersion": RAY_VERSION,
            "authOptions": {"mode": "token"},
            "enableInTreeAutoscaling": any(len(set(g.counts)) > 1 and g.replicas != "auto" for g in settings.workers),
            # The head runs the jobs' drivers and no tasks, so that a task's memory cannot take it down.
            "headGroupSpec": {"rayStartParams": {"num-cpus": "0"}, "template": head},
            "workerGroupSpecs": groups,
        },
    }


def groups_of(cluster: Object) -> dict[str, Object]:
    spec = cluster["spec"]
    return {HEAD_GROUP: spec["headGroupSpec"]} | {g["groupName"]: g for g in spec.get("workerGroupSpecs", ())}


def gang_counts(cluster: Object) -> dict[str, int]:
    """By KubeRay's own formula, so that its Volcano plugin changes nothing when it rewrites a PodGroup."""
    counts = {}
    for name, group in groups_of(cluster).items():
        count = group.get("minReplicas", 0)
        if not cluster["spec"].get("enableInTreeAutoscaling"):
            count = min(max(group.get("replicas", 0), count), group.get("maxReplicas", 2**31))
        counts[name] = 0 if group.get("suspend") else count * group.get("numOfHosts", 1)
    return counts | {HEAD_GROUP: 1}


def amounts(quantities: dict[str, Any]) -> Amounts:
    from kubernetes.utils import parse_quantity

    try:
        return {resource: parse_quantity(quantity) for resource, quantity in quantities.items()}
    except ValueError as error:
        raise UserError(f"A container's resources are not valid: {error}") from None


def quantity(resource: str, amount: Decimal) -> str:
    for unit, size in (("Gi", 1 << 30), ("Mi", 1 << 20)) if resource != "cpu" else ():
        if amount and amount % size == 0:
            return f"{int(amount // size)}{unit}"
    return str(int(amount)) if amount % 1 == 0 else f"{int(amount * 1000)}m"


def resources_of(cluster: Object, counts: dict[str, int]) -> Amounts:
    """What so many pods of each group request."""
    total: Any = Counter()
    groups = groups_of(cluster)
    for name, count in counts.items():
        for container in groups[name]["template"]["spec"]["containers"] if count else ():
            resources = container.get("resources") or {}
            asked = amounts((resources.get("limits") or {}) | (resources.get("requests") or {}))
            total.update({resource: amount * count for resource, amount in asked.items()})
    return dict(total)


def autoscaler_of(cluster: Object) -> Amounts:
    """What the sidecar requests that KubeRay adds to the head."""
    if not cluster["spec"].get("enableInTreeAutoscaling"):
        return {}
    return amounts(cluster["spec"].get("autoscalerOptions", {}).get("resources", {}).get("requests", _AUTOSCALER))


def pod_resources(cluster: Object, group: str) -> Amounts:
    own, sidecar = resources_of(cluster, {group: 1}), autoscaler_of(cluster) if group == HEAD_GROUP else {}
    return own | {name: own.get(name, 0) + amount for name, amount in sidecar.items()}


def smallest_useful(cluster: Object) -> dict[str, int]:
    """The gang, and a worker if it has none: a head alone would fit, and then wait for ever for its first."""
    counts = gang_counts(cluster)
    if sum(counts.values()) == 1 and len(counts) > 1:
        workers = [name for name in counts if name != HEAD_GROUP]
        counts[min(workers, key=lambda name: resources_of(cluster, {name: 1}).get("cpu", 0))] = 1
    return counts
