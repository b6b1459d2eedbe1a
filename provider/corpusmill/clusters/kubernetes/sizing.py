"""`workers: auto`: the number of workers for an input."""

from math import ceil

from corpusmill.clusters.kubernetes.api import Object, unless_changed
from corpusmill.clusters.kubernetes.ray_cluster import amounts
from corpusmill.recipe.kuberay import KubeRaySettings, Workers

# About four minutes of the default recipe. With less, a worker's start would be much of its life.
_BYTES_PER_CORE = 1 << 30


def _cores(group: Workers) -> float:
    return float(amounts({"cpu": group.cpu})["cpu"])


def workers_for(settings: KubeRaySettings, input_bytes: int) -> int:
    group = settings.auto_group
    assert group is not None
    others = sum(_cores(other) * other.counts[1] for other in settings.workers if other is not group)
    fewest, _, most = group.counts
    return min(max(ceil((input_bytes / _BYTES_PER_CORE - others) / _cores(group)), fewest), most)


def grown(cluster: Object, name: str, count: int) -> Object | None:
    """The patch, or None if the group is that large already."""
    groups = cluster["spec"]["workerGroupSpecs"]
    if any(group["groupName"] == name and group["replicas"] >= count for group in groups):
        return None
    # An autoscaler that another group has switched on would take idle workers away again.
    sizes = ["replicas", *(["minReplicas"] if cluster["spec"].get("enableInTreeAutoscaling") else [])]
    changed = [group | dict.fromkeys(sizes, count) if group["groupName"] == name else group for group in groups]
    return unless_changed(cluster, {"spec": {"workerGroupSpecs": changed}})
