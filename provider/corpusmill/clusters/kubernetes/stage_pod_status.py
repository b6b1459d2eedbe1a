"""How far the pod of a container stage is. Its phase does not tell: it is Pending while the user's command runs."""

from datetime import UTC, datetime

from corpusmill.clusters.base import DeadlineError
from corpusmill.clusters.kubernetes.api import Kubernetes, Object, condition
from corpusmill.clusters.kubernetes.stage_pod import COMMAND, FETCH, STORE
from corpusmill.clusters.kubernetes.status import trouble_of
from corpusmill.recipe.kuberay import KubeRaySettings

_DOING = {FETCH: "Fetching the shards", COMMAND: "Running the command", STORE: "Checking and storing the output"}


def _states(pod: Object) -> dict[str, Object]:
    status = pod.get("status", {})
    statuses = (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
    return {container["name"]: container.get("state", {}) for container in statuses}


def endings(pod: Object) -> dict[str, Object]:
    """Of the containers that have ended, in their order."""
    return {name: state["terminated"] for name, state in _states(pod).items() if "terminated" in state}


def has_ended(pod: Object) -> bool:
    """The phase lags behind a failed step, and a sidecar that a service mesh has added keeps the pod running."""
    ended = endings(pod)
    has_failed = any(ended[step]["exitCode"] for step in _DOING if step in ended)
    return has_failed or STORE in ended or pod.get("status", {}).get("phase") == "Failed"


def has_succeeded(pod: Object) -> bool:
    return endings(pod).get(STORE, {}).get("exitCode") == 0


def doing(api: Kubernetes, pod: Object, settings: KubeRaySettings) -> str:
    """For a pod that has not ended. Raises if it has waited for longer than the cluster's own pods may."""
    if running := [name for name, state in _states(pod).items() if name in _DOING and "running" in state]:
        return _DOING[running[0]]
    phase, setting = ("starting", "startup_timeout") if pod["spec"].get("nodeName") else ("queued", "queue_timeout")
    moments = [
        pod["metadata"]["creationTimestamp"],
        condition(pod, "PodScheduled").get("lastTransitionTime"),
        *(ending.get("finishedAt") for ending in endings(pod).values()),
    ]
    waited = datetime.now(UTC) - max(map(datetime.fromisoformat, filter(None, moments)))
    trouble = trouble_of(api, pod) or ""
    if waited.total_seconds() > (limit := getattr(settings, setting)):
        raise DeadlineError(f"Its pod is still {phase} after the cluster's {setting} of {limit:g} s. {trouble}".strip())
    return f"The pod is {phase}. {trouble}".strip()
