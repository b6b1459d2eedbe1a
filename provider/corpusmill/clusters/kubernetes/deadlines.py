"""The time that a RayCluster has spent in each phase, kept in its annotations."""

from datetime import datetime

from corpusmill.clusters.base import DeadlineError
from corpusmill.clusters.kubernetes.annotations import READY_AT, annotations_of, seconds_since, stamp
from corpusmill.clusters.kubernetes.api import Object
from corpusmill.clusters.kubernetes.status import ClusterStatus
from corpusmill.recipe.kuberay import KubeRaySettings

_PHASE, _SINCE = "corpusmill/phase", "corpusmill/phase-since"
_FIRST_QUEUED = "corpusmill/seconds-queued-at-first"
_LIMITS = {"queued": "queue_timeout", "starting": "startup_timeout"}


def _earlier(phase: str) -> str:
    return f"corpusmill/seconds-{phase}-earlier"


def _seconds_in(cluster: Object, phase: str) -> float:
    """Since it was last ready. A pod that keeps being replaced goes to and fro, and must not restart the clock."""
    known = annotations_of(cluster)
    return float(known.get(_earlier(phase), 0)) + (seconds_since(cluster, _SINCE) if known.get(_PHASE) == phase else 0)


def phase_change(cluster: Object, status: ClusterStatus) -> Object | None:
    """The annotations to write, if the phase is a new one."""
    known = annotations_of(cluster)
    if status.phase == known.get(_PHASE):
        return None
    changes = {_PHASE: status.phase, _SINCE: stamp()}
    if status.phase == "ready":
        first = {} if READY_AT in known else {READY_AT: stamp(), _FIRST_QUEUED: f"{_seconds_in(cluster, 'queued'):.3f}"}
        return changes | dict.fromkeys(map(_earlier, _LIMITS)) | first
    return changes | {_earlier(phase): f"{_seconds_in(cluster, phase):.3f}" for phase in _LIMITS}


def check_deadlines(cluster: Object, status: ClusterStatus, settings: KubeRaySettings) -> None:
    name = cluster["metadata"]["name"]
    if seconds_since(cluster, READY_AT) > settings.run_timeout:
        raise DeadlineError(f"{name} has been running for longer than its run_timeout of {settings.run_timeout:g} s")
    if (setting := _LIMITS.get(status.phase)) and _seconds_in(cluster, status.phase) > getattr(settings, setting):
        raise DeadlineError(
            f"{name} is still {status.phase} after its {setting} of {getattr(settings, setting):g} s. {status.reason}"
        )


def starving_seconds(cluster: Object) -> float:
    """How long it has been queued, if it is now and has never run a job."""
    known = annotations_of(cluster)
    return _seconds_in(cluster, "queued") if known.get(_PHASE) == "queued" and READY_AT not in known else 0


def times_to_start(cluster: Object) -> dict[str, float]:
    known = annotations_of(cluster)
    if _FIRST_QUEUED not in known:
        return {}
    created, ready = map(datetime.fromisoformat, (cluster["metadata"]["creationTimestamp"], known[READY_AT]))
    queued = float(known[_FIRST_QUEUED])
    return {"queue_wait": queued, "startup": max((ready - created).total_seconds() - queued, 0)}
