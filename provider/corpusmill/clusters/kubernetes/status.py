"""What a RayCluster is waiting for, in the words of its scheduler, its operator and its pods."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from corpusmill.clusters.kubernetes.annotations import READY_AT, annotations_of
from corpusmill.clusters.kubernetes.api import CLAIMS, EVENTS, PODS, Kubernetes, Object, condition
from corpusmill.clusters.kubernetes.ray_cluster import gang_counts
from corpusmill.clusters.kubernetes.scheduler import Scheduler
from corpusmill.errors import UserError

# KubeRay has no failed state: it tries these again for ever.
_HOPELESS_CREATE = re.compile(r"is invalid|no PriorityClass|violates PodSecurity|must specify (limits|requests)")
_HOPELESS_EVENTS = ("InvalidRayClusterSpec", "InvalidRayClusterMetadata")
_USUAL_WAITS = ("ContainerCreating", "PodInitializing")
_QUOTED_REASONS = 4

Phase = Literal["queued", "starting", "ready"]


@dataclass(frozen=True)
class ClusterStatus:
    phase: Phase
    reason: str | None = None


def _workers_needed(cluster: Object) -> int:
    """The whole gang at first. After that a lost spot worker holds no job up, unless it was the last."""
    wanted = any(group.get("replicas") for group in cluster["spec"]["workerGroupSpecs"])
    gang = 0 if READY_AT in annotations_of(cluster) else sum(gang_counts(cluster).values()) - 1
    return max(gang, wanted)


def is_up(cluster: Object) -> bool:
    has_head = condition(cluster, "HeadPodReady").get("status") == "True"
    return has_head and cluster["status"].get("readyWorkerReplicas", 0) >= _workers_needed(cluster)


def _words_of(pod: Object, warnings: dict[str, Object]) -> str | None:
    status = pod.get("status", {})
    if not pod["spec"].get("nodeName"):
        return str(condition(pod, "PodScheduled").get("message") or "not scheduled yet")
    for container in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        state = container.get("state", {})
        trouble = state.get("waiting") or (state["terminated"] if state.get("terminated", {}).get("exitCode") else {})
        if trouble and trouble.get("reason") not in _USUAL_WAITS:
            words = f"{trouble.get('reason')}: {trouble.get('message') or trouble.get('exitCode', '')}"
            if trouble.get("reason") in ("InvalidImageName", "ErrImageNeverPull"):
                raise UserError(f"The pod {pod['metadata']['name']} can never start. {words}")
            return words
    # A volume that cannot be mounted shows only in events.
    told = status if status.get("message") else warnings.get(pod["metadata"]["uid"])
    return f"{told.get('reason')}: {told.get('message')}" if told else None


def _warnings(api: Kubernetes) -> dict[str, Object]:
    events = api.find(EVENTS, fields="type=Warning,involvedObject.kind=Pod")
    return {event["involvedObject"].get("uid"): event for event in events if event["reason"] != "FailedScheduling"}


def trouble_of(api: Kubernetes, pod: Object) -> str | None:
    """What keeps a pod from running, if anything is known. Raises if it never will."""
    return _words_of(pod, _warnings(api))


def _pods_in_words(api: Kubernetes, pods: list[Object]) -> str:
    warnings = _warnings(api)
    counts = Counter(_words_of(pod, warnings) or "Ray is starting" for pod in pods)
    return "; ".join(
        f"{count} {'pod' if count == 1 else 'pods'}: {words}" for words, count in counts.most_common(_QUOTED_REASONS)
    )


def _missing_claim(api: Kubernetes, pods: list[Object]) -> str | None:
    """Volcano passes over such pods without a word."""
    volumes = [volume for pod in pods for volume in pod["spec"].get("volumes", ()) if "persistentVolumeClaim" in volume]
    claims = sorted({volume["persistentVolumeClaim"]["claimName"] for volume in volumes})
    return next((claim for claim in claims if api.get(CLAIMS, claim) is None), None)


def status_of(api: Kubernetes, cluster: Object, scheduler: Scheduler) -> ClusterStatus:
    """For a cluster that is not up. Raises if it never will be."""
    name = cluster["metadata"]["name"]
    pods = api.find(PODS, labels=f"ray.io/cluster={name}")
    if renewal := scheduler.trying_again(api, cluster, pods):
        return ClusterStatus("queued", renewal)
    warnings = [] if pods else [event for event in api.events_of(cluster) if event["type"] == "Warning"]
    for event in warnings:
        if event["reason"] in _HOPELESS_EVENTS:
            raise UserError(f"KubeRay will never start {name}. {event['reason']}: {event['message']}")
    if (refusal := condition(cluster, "ReplicaFailure")).get("status") == "True":
        words = refusal["message"].replace("\n", ": ")
        if _HOPELESS_CREATE.search(words):
            raise UserError(f"KubeRay will never start {name}. {words}")
        # Each try names another pod, which would make the same reason look new.
        return ClusterStatus(
            "queued" if "exceeded quota" in words else "starting", re.sub(r'pods "[^"]*"', "a pod", words)
        )

    unplaced = [pod for pod in pods if not pod["spec"].get("nodeName")]
    if claim := _missing_claim(api, unplaced):
        missing = f"the PersistentVolumeClaim {claim} does not exist"
        held = scheduler.holding_back(api, cluster, has_unplaced_pods=False)
        return ClusterStatus("queued", f"{held}; {missing}") if held else ClusterStatus("starting", missing)
    unready = _pods_in_words(api, [pod for pod in pods if condition(pod, "Ready").get("status") != "True"])
    lacks_room = bool(unplaced) and len(pods) - len(unplaced) <= _workers_needed(cluster)
    held = scheduler.holding_back(api, cluster, has_unplaced_pods=lacks_room)
    if held or lacks_room:
        return ClusterStatus("queued", "; ".join(filter(None, [held, unready])))
    if warnings:
        return ClusterStatus("starting", f"{warnings[-1]['reason']}: {warnings[-1]['message']}")
    silent = "the KubeRay operator has not " + ("finished yet" if pods else "made any pod yet")
    return ClusterStatus("starting", unready or silent)
