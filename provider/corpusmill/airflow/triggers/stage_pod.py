"""Follows the pod of a container stage to its end."""

from contextlib import suppress
from typing import Any

from corpusmill.airflow.triggers.polling import ClusterPollingTrigger, Event
from corpusmill.clusters.base import ClusterGoneError
from corpusmill.clusters.kinds import on_kubernetes
from corpusmill.clusters.kubernetes.api import PODS, Object, is_ending
from corpusmill.clusters.kubernetes.stage_pod_status import doing, has_ended
from corpusmill.errors import ClusterError


def _why_no_image(pod: Object) -> str | None:
    """Kubernetes would go on pulling for ever. The provider knows which of a registry's answers may pass."""
    from airflow.providers.cncf.kubernetes.pod_generator import PodGenerator
    from airflow.providers.cncf.kubernetes.utils.pod_manager import detect_pod_terminate_early_issues

    return detect_pod_terminate_early_issues(PodGenerator.deserialize_model_dict({"status": pod.get("status")}))


class StagePodTrigger(ClusterPollingTrigger):
    """The provider's own trigger would store the connection's credentials, count the user's command as the pod's
    start-up, and let the cluster's lease lapse."""

    def __init__(self, *, pod: str, user: str, **kwargs: Any) -> None:
        super().__init__(pod=pod, user=user, **kwargs)
        self._pod = pod
        self._user = user

    def check(self) -> Event | None:
        home = on_kubernetes(self.cluster)
        home.keep_alive()
        pod = home.api.get(PODS, self._pod)
        if pod and has_ended(pod):
            return {"pod": self._pod}
        if pod is None or is_ending(pod):
            raise ClusterError(f"Its pod {self._pod} was deleted")
        words = doing(home.api, pod, home.settings)
        if problem := _why_no_image(pod):
            self.abandon()
            raise ClusterError(problem.replace("\n", ": "))
        self.say(words)
        return None

    def missed(self) -> str:
        return f"Its pod {self._pod} did not end in time, and was deleted"

    def abandon(self) -> None:
        with suppress(ClusterGoneError):
            on_kubernetes(self.cluster).api.delete(PODS, self._pod, propagation="Background")
        self.cluster.release(self._user)

    def killed(self) -> None:
        if not self.a_later_try_has_begun():
            self.abandon()
