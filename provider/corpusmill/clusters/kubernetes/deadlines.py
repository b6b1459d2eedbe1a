"""The time that a RayCluster has spent in each phase, kept in its annotations."""

from corpusmill.clusters.base import DeadlineError
from corpusmill.clusters.kubernetes.api import Object
from corpusmill.clusters.kubernetes.marks import READY_AT, annotations_of, seconds_since, stamp
from corpusmill.clusters.kubernetes.standing import Standing
from corpusmill.recipe.kuberay import KubeRaySettings

_PHASE, _SINCE = "corpusmill/phase", "corpusmill/phase-since"
_LIMITS = {"queued": "queue_timeout", "starting": "startup_timeout"}


def _earlier(phase: str) -> str:
    return f"corpusmill/seconds-{phase}-earlier"


def _seconds_in(cluster: Object, phase: str) -> float:
    """Since it was last ready. A pod that keeps being replaced goes to and fro, and must not restart the clock."""
    known = annotations_of(cluster)
    return float(known.get(_earlier(phase), 0)) + (seconds_since(cluster, _SINCE) if known.get(_PHASE) == phase else 0)


def phase_change(cluster: Object, standing: Standing) -> Object | None:
    """The annotations to write, if the phase is a new one."""
    known = annotations_of(cluster)
    if standing.phase == known.get(_PHASE):
        return None
    changes = {_PHASE: standing.phase, _SINCE: stamp()}
    if standing.phase == "ready":
        return changes | dict.fromkeys(map(_earlier, _LIMITS)) | {READY_AT: known.get(READY_AT, stamp())}
    return changes | {_earlier(phase): f"{_seconds_in(cluster, phase):.3f}" for phase in _LIMITS}


def check_deadlines(cluster: Object, standing: Standing, settings: KubeRaySettings) -> None:
    name = cluster["metadata"]["name"]
    if seconds_since(cluster, READY_AT) > settings.run_timeout:
        raise DeadlineError(f"{name} has been running for longer than its run_timeout of {settings.run_timeout:g} s")
    if (setting := _LIMITS.get(standing.phase)) and _seconds_in(cluster, standing.phase) > getattr(settings, setting):
        raise DeadlineError(
            f"{name} is still {standing.phase} after its {setting} of {getattr(settings, setting):g} s. "
            f"{standing.reason}"
        )
