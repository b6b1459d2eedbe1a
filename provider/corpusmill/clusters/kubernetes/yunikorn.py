"""YuniKorn: a hard gang, declared in the pods' own labels and annotations.

KubeRay's plugin is not asked to, since it makes soft gangs, and a group without pods would void its whole list.
"""

import json
import uuid
from copy import deepcopy
from dataclasses import dataclass

from corpusmill.clusters.base import RefusedError
from corpusmill.clusters.kubernetes.annotations import annotations_of
from corpusmill.clusters.kubernetes.api import EVENTS, PODS, RAY_CLUSTERS, Kubernetes, Object, unless_changed
from corpusmill.clusters.kubernetes.pod_template import overlay
from corpusmill.clusters.kubernetes.ray_cluster import gang_counts, groups_of, pod_resources, quantity
from corpusmill.clusters.kubernetes.scheduler import Scheduler

APPLICATION, _QUEUE = "yunikorn.apache.org/app-id", "yunikorn.apache.org/queue"
_GIVEN_UP = "corpusmill/application-given-up"
# A part of a gang keeps its nodes from everybody else for this long, and then the gang starts over.
_PARAMETERS = "gangSchedulingStyle=Hard placeholderTimeoutInSeconds=600"


def _task_groups(cluster: Object) -> list[Object]:
    groups = groups_of(cluster)
    return [
        {
            "name": name,
            "minMember": count,
            "minResource": {kind: quantity(kind, amount) for kind, amount in pod_resources(cluster, name).items()},
            **{key: spec[key] for key in ("nodeSelector", "tolerations", "affinity") if key in spec},
        }
        for name, count in gang_counts(cluster).items()
        if count and (spec := groups[name]["template"]["spec"])
    ]


def _changes(cluster: Object, *, given_up: str | None) -> Object:
    metadata = {"labels": cluster["metadata"]["labels"], "annotations": {_GIVEN_UP: given_up}}
    return unless_changed(cluster, {"metadata": metadata, "spec": cluster["spec"] | {"suspend": bool(given_up)}})


@dataclass(frozen=True)
class YuniKorn(Scheduler):
    """Without a queue of its own it takes that of the RayCluster's label, or leaves it to the placement rules."""

    queue: str | None = None

    def enrol(self, cluster: Object) -> Object:
        # YuniKorn never schedules an application again that has failed or ended.
        application = f"{cluster['metadata']['name'][:54]}-{uuid.uuid4().hex[:8]}"
        queue = self.queue or cluster["metadata"].get("labels", {}).get(_QUEUE)
        own = {APPLICATION: application} | ({_QUEUE: queue} if queue else {})
        labels = own | {"applicationId": application} | ({"queue": queue} if queue else {})
        enrolled: Object = overlay(deepcopy(cluster), {"metadata": {"labels": own}})
        gang = _task_groups(enrolled)
        for name, group in groups_of(enrolled).items():
            annotations = {
                "yunikorn.apache.org/task-groups": json.dumps(gang),
                "yunikorn.apache.org/schedulingPolicyParameters": _PARAMETERS,
            }
            if any(member["name"] == name for member in gang):
                annotations["yunikorn.apache.org/task-group-name"] = name
            metadata = {
                "metadata": {"labels": labels, "annotations": annotations},
                "spec": {"schedulerName": "yunikorn"},
            }
            group["template"] = overlay(group["template"], metadata)
        return enrolled

    def start(self, api: Kubernetes, cluster: Object) -> bool:
        """Enrols a suspended RayCluster, and resumes it. False if it has changed since it was read."""
        changes = _changes(self.enrol(cluster), given_up=None)
        return api.patch(RAY_CLUSTERS, cluster["metadata"]["name"], changes) is not None

    def _why_given_up(self, api: Kubernetes, application: str, pods: list[Object]) -> str | None:
        """KubeRay soon replaces a failed pod, but its events stay."""
        statuses = [pod.get("status", {}) for pod in pods]
        words = [f"{status.get('reason')}: {status.get('message')}" for status in statuses]
        words += [
            e["message"] for e in api.find(EVENTS, fields="reason=ApplicationFailed") if application in e["message"]
        ]
        if rejection := next((said for said in words if "ApplicationRejected" in said), None):
            raise RefusedError(f"YuniKorn has rejected the application {application}. {rejection}")
        return next((said for said in words if "ResourceReservationTimeout" in said), None)

    def trying_again(self, api: Kubernetes, cluster: Object, pods: list[Object]) -> str | None:
        """Suspending removes the old pods, which would otherwise be replaced under the old id."""
        application = cluster["metadata"]["labels"][APPLICATION]
        if _GIVEN_UP in annotations_of(cluster):
            if not pods:
                self.start(api, cluster)
        elif self._why_given_up(api, application, pods):
            api.patch(RAY_CLUSTERS, cluster["metadata"]["name"], _changes(cluster, given_up=application))
        else:
            return None
        return f"YuniKorn found no room for the whole of {application} in time, so it is submitted again"

    def holding_back(self, api: Kubernetes, cluster: Object, *, has_unplaced_pods: bool) -> str | None:
        if not has_unplaced_pods:
            return None
        labels = cluster["metadata"]["labels"]
        pods = api.find(PODS, labels=f"{APPLICATION}={labels[APPLICATION]}")
        waiting = [pod for pod in pods if not pod["spec"].get("nodeName")]
        # Placeholders stand for the gang, and it is of them that YuniKorn says why they wait.
        waiting.sort(key=lambda pod: "ray.io/cluster" in pod["metadata"]["labels"])
        events = api.events_of(waiting[0]) if waiting else []
        said = events[-1]["message"] if events else "YuniKorn has given no reason yet"
        return f"Application {labels[APPLICATION]} waits in the queue {labels.get(_QUEUE, 'of its namespace')}: {said}"
