"""One cluster's live state, as the policy wants it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from corpusmill.clusters.kubernetes.annotations import Owner
from corpusmill.clusters.kubernetes.api import NODES, POD_GROUPS, PODS, QUEUES, Kubernetes, Object, condition
from corpusmill.clusters.kubernetes.manifests import scheduler_for
from corpusmill.clusters.kubernetes.ray_cluster import (
    Amounts,
    amounts,
    groups_of,
    pod_resources,
    ray_cluster,
    smallest_useful,
)
from corpusmill.clusters.kubernetes.volcano import phase_of
from corpusmill.clusters.pool.packing import Gang, Node, Pods, Room
from corpusmill.clusters.pool.policy import Candidate
from corpusmill.recipe.kuberay import KubeRaySettings

_ONE_POD = {"pods": 1000}


def _thousandths(given: Amounts) -> Counter[str]:
    return Counter({name: int(1000 * amount) for name, amount in given.items()})


def _room(quantities: Mapping[str, Any] | None) -> Counter[str]:
    return _thousandths(amounts(dict(quantities or {})))


def _requests(spec: Object) -> Counter[str]:
    """As the scheduler counts them: an init container runs alone, unless it is a sidecar."""

    def of(container: Object) -> Counter[str]:
        return _room(container.get("resources", {}).get("requests"))

    first = spec.get("initContainers", ())
    running = sum(map(of, [*spec["containers"], *(one for one in first if one.get("restartPolicy"))]), Counter[str]())
    for container in first:
        running |= of(container)
    return running + _room(spec.get("overhead")) + Counter(_ONE_POD)


def _pods(count: int, requests: Room, spec: Object) -> Pods:
    return Pods(count, requests, spec.get("nodeSelector", {}), spec.get("tolerations", ()))


def _gang(cluster: Object, counts: Mapping[str, int]) -> Gang:
    return [
        _pods(
            count,
            _thousandths(pod_resources(cluster, group)) + Counter(_ONE_POD),
            groups_of(cluster)[group]["template"]["spec"],
        )
        for group, count in counts.items()
    ]


def _nodes(api: Kubernetes, used: Mapping[str, Counter[str]]) -> list[Node]:
    nodes = []
    for node in api.everywhere(NODES):
        if condition(node, "Ready").get("status") == "True" and not node["spec"].get("unschedulable"):
            size, taken = _room(node["status"].get("allocatable")), used[node["metadata"]["name"]]
            free = {name: amount - taken[name] for name, amount in size.items()}
            nodes.append(Node(size, free, node["metadata"].get("labels", {}), node["spec"].get("taints", ())))
    return nodes


def _queue_room(api: Kubernetes, name: str, groups: Iterable[Object]) -> Room:
    """The least that the queue, or one above it, has left."""
    queues = {queue["metadata"]["name"]: queue for queue in api.everywhere(QUEUES)}

    def upwards(name: str | None) -> list[str]:
        found: list[str] = []
        while name and name in queues and name not in found:
            found.append(name)
            name = queues[name].get("spec", {}).get("parent")
        return found

    running: dict[str, Counter[str]] = defaultdict(Counter)
    coming: dict[str, Counter[str]] = defaultdict(Counter)
    for group in (group for group in groups if phase_of(group) != "Completed"):
        phase, asked = phase_of(group), _room(group["spec"].get("minResources"))
        # A gang that is not admitted may be waiting for its own queue's limit, which is no sibling's concern.
        for queue in upwards(group["spec"].get("queue"))[: 1 if phase == "Pending" else None]:
            (coming if phase in ("Pending", "Inqueue") else running)[queue] += asked
    room: dict[str, float] = {}
    for queue in upwards(name):
        # `allocated` also has what gangs use above their minimum, but can be late.
        used = (running[queue] | _room(queues[queue].get("status", {}).get("allocated"))) + coming[queue]
        for resource, most in _room(queues[queue].get("spec", {}).get("capability")).items():
            room[resource] = min(room.get(resource, most), most - used[resource])
    return room


def _without_pods(group: Object) -> Gang:
    """Only its total is known, so its pods are taken to be alike."""
    count = max(group["spec"].get("minMember", 1), 1)
    return [Pods(count, {name: amount // count for name, amount in _room(group["spec"].get("minResources")).items()})]


def survey(api: Kubernetes, name: str, settings: KubeRaySettings, candidate: Candidate) -> Candidate:
    """Raises if the cluster cannot be asked, or could never schedule the gang."""
    scheduler = scheduler_for(settings)
    cluster = scheduler.enrol(ray_cluster(name, settings, Owner()))
    scheduler.check(api, cluster)
    gang = _gang(cluster, smallest_useful(cluster))
    largest = _gang(cluster, {name: group.get("maxReplicas", 1) for name, group in groups_of(cluster).items()})
    has_queues = settings.scheduler == "volcano"
    groups = (
        {(g["metadata"]["namespace"], g["metadata"]["name"]): g for g in api.everywhere(POD_GROUPS)}
        if has_queues
        else {}
    )

    used: dict[str, Counter[str]] = defaultdict(Counter)
    unplaced: dict[tuple[str, str], list[Pods]] = defaultdict(list)
    for pod in api.everywhere(PODS, fields="status.phase!=Succeeded,status.phase!=Failed"):
        metadata, spec = pod["metadata"], pod["spec"]
        if spec.get("nodeName"):
            used[spec["nodeName"]] += _requests(spec)
        # Each of YuniKorn's placeholders stands for a pod that is counted already.
        elif "yunikorn.apache.org/placeholder" not in metadata.get("annotations", {}):
            gang_name = metadata.get("annotations", {}).get("scheduling.k8s.io/group-name") or metadata.get(
                "labels", {}
            ).get("applicationId")
            unplaced[metadata["namespace"], gang_name or metadata["uid"]].append(_pods(1, _requests(spec), spec))
    # A gang that its queue has not admitted holds back only that queue.
    ahead: list[Gang] = [
        pods for key, pods in unplaced.items() if key not in groups or phase_of(groups[key]) != "Pending"
    ]
    ahead += [
        _without_pods(group) for key, group in groups.items() if phase_of(group) == "Inqueue" and key not in unplaced
    ]
    queue_room = _queue_room(api, settings.queue or "default", groups.values()) if has_queues else {}
    return replace(candidate, gang=gang, largest=largest, nodes=_nodes(api, used), ahead=ahead, queue_room=queue_room)
