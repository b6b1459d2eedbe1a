"""Volcano: the PodGroup of a RayCluster, and its queue.

The PodGroup has the name and the size that KubeRay's Volcano plugin would give it, and is made while the RayCluster
is suspended. So it is ours and owned by the cluster, whether that plugin is on or off.
"""

from copy import deepcopy
from dataclasses import dataclass

from corpusmill.clusters.base import RefusedError
from corpusmill.clusters.kubernetes.api import POD_GROUPS, QUEUES, RAY_CLUSTERS, Kubernetes, Object, condition
from corpusmill.clusters.kubernetes.pod_template import overlay
from corpusmill.clusters.kubernetes.ray_cluster import (
    Amounts,
    amounts,
    autoscaler_of,
    gang_counts,
    groups_of,
    quantity,
    resources_of,
    smallest_useful,
)
from corpusmill.clusters.kubernetes.scheduler import Scheduler
from corpusmill.errors import ClusterError

_QUEUE, _PRIORITY = "volcano.sh/queue-name", "ray.io/priority-class-name"


def pod_group_name(ray_cluster: str) -> str:
    return f"ray-{ray_cluster}-pg"


def phase_of(pod_group: Object) -> str:
    return str(pod_group.get("status", {}).get("phase") or "Pending")


def check_queue(api: Kubernetes, name: str, needed: Amounts) -> None:
    """Raises unless the queue, and each one above it, is open and could hold the gang if it were empty."""
    queue = api.get(QUEUES, name)
    if queue is None:
        raise RefusedError(f"The Volcano queue {name} does not exist")
    if (state := queue.get("status", {}).get("state")) in ("Closed", "Closing"):
        raise RefusedError(f"The Volcano queue {name} is {state}")
    for resource, most in amounts(queue.get("spec", {}).get("capability", {})).items():
        if needed.get(resource, 0) > most:
            raise RefusedError(
                f"The gang needs {quantity(resource, needed[resource])} of {resource}, and the capability of the "
                f"Volcano queue {name} is {quantity(resource, most)}. Ask for less, or use another queue."
            )
    if (parent := queue.get("spec", {}).get("parent")) not in (None, "", "root", name):
        check_queue(api, parent, needed)


def why_waiting(api: Kubernetes, pod_group: Object) -> str:
    """In Volcano's words, for a PodGroup that is not Running. Raises if its queue can no longer take it."""
    spec, phase = pod_group["spec"], phase_of(pod_group)
    words = [condition(pod_group, "Unschedulable").get("message")]
    if phase == "Pending":
        check_queue(api, spec["queue"], amounts(spec.get("minResources", {})))
        # Why a gang was not admitted is told only in events.
        words = [event["message"] for event in api.events_of(pod_group) if event["type"] == "Normal"][-1:] or words
    said = words[0] or "Volcano has given no reason yet"
    return f"PodGroup {pod_group['metadata']['name']} is {phase} in the queue {spec['queue']}: {said}"


@dataclass(frozen=True)
class Volcano(Scheduler):
    """Without a queue or a priority class of its own, it takes those of the RayCluster's labels."""

    queue: str | None = None
    priority_class: str | None = None

    def _labels(self, cluster: Object) -> dict[str, str]:
        labels = cluster["metadata"].get("labels", {})
        priority_class = self.priority_class or labels.get(_PRIORITY)
        return {_QUEUE: self.queue or labels.get(_QUEUE, "default")} | (
            {_PRIORITY: priority_class} if priority_class else {}
        )

    def enrol(self, cluster: Object) -> Object:
        labels, pod_group = self._labels(cluster), pod_group_name(cluster["metadata"]["name"])
        enrolled: Object = overlay(deepcopy(cluster), {"metadata": {"labels": labels}, "spec": {"suspend": True}})
        for name, group in groups_of(enrolled).items():
            annotations = {"scheduling.k8s.io/group-name": pod_group, "volcano.sh/task-spec": name}
            metadata = {
                "metadata": {"labels": labels, "annotations": annotations},
                "spec": {"schedulerName": "volcano"},
            }
            group["template"] = overlay(group["template"], metadata)
        return enrolled

    def companions(self, cluster: Object) -> list[Object]:
        metadata, labels, counts = cluster["metadata"], self._labels(cluster), gang_counts(cluster)
        owner = {"apiVersion": RAY_CLUSTERS.api_version, "kind": "RayCluster", "name": metadata["name"]}
        needed = resources_of(cluster, counts)
        pod_group = {
            "apiVersion": POD_GROUPS.api_version,
            "kind": "PodGroup",
            "metadata": {
                "name": pod_group_name(metadata["name"]),
                "labels": metadata.get("labels", {}),
                **({"ownerReferences": [{**owner, "uid": metadata["uid"]}]} if "uid" in metadata else {}),
            },
            "spec": {
                "queue": labels[_QUEUE],
                **({"priorityClassName": labels[_PRIORITY]} if _PRIORITY in labels else {}),
                "minMember": sum(counts.values()),
                "minResources": {name: quantity(name, amount) for name, amount in needed.items()},
            },
        }
        return [pod_group]

    def check(self, api: Kubernetes, cluster: Object) -> None:
        needed = resources_of(cluster, smallest_useful(cluster))
        # KubeRay leaves its sidecar out of minResources, but the queue is charged for it.
        needed |= {name: needed.get(name, 0) + amount for name, amount in autoscaler_of(cluster).items()}
        check_queue(api, self._labels(cluster)[_QUEUE], needed)

    def submit(self, api: Kubernetes, cluster: Object) -> None:
        [pod_group] = self.companions(cluster)
        name, uid = pod_group["metadata"]["name"], cluster["metadata"]["uid"]
        found = api.create(POD_GROUPS, pod_group) or api.get(POD_GROUPS, name)
        if found is None or uid not in [owner["uid"] for owner in found["metadata"].get("ownerReferences", ())]:
            raise ClusterError(f"A PodGroup {name} exists that does not belong to this RayCluster")
        if cluster["spec"].get("suspend"):
            api.patch(RAY_CLUSTERS, cluster["metadata"]["name"], {"spec": {"suspend": False}})

    def holding_back(self, api: Kubernetes, cluster: Object, *, has_unplaced_pods: bool) -> str | None:
        name = pod_group_name(cluster["metadata"]["name"])
        pod_group = api.get(POD_GROUPS, name)
        if pod_group is None:
            return f"PodGroup {name} is missing"
        return why_waiting(api, pod_group) if has_unplaced_pods or phase_of(pod_group) == "Pending" else None
