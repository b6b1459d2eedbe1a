"""Waits until Volcano has placed a RayCluster's gang."""

from functools import cached_property
from typing import Any

from corpusmill.airflow.hooks.kubernetes import kubernetes_for
from corpusmill.airflow.triggers.polling import Event, PollingTrigger
from corpusmill.clusters.kubernetes.api import POD_GROUPS, Kubernetes
from corpusmill.clusters.kubernetes.volcano import phase_of, why_waiting


class PodGroupTrigger(PollingTrigger):
    def __init__(self, *, name: str, namespace: str | None, conn_id: str | None, **kwargs: Any) -> None:
        super().__init__(name=name, namespace=namespace, conn_id=conn_id, **kwargs)
        self._name = name
        self._namespace = namespace
        self._conn_id = conn_id

    @cached_property
    def _api(self) -> Kubernetes:
        return kubernetes_for(self._conn_id, self._namespace)

    def check(self) -> Event | None:
        pod_group = self._api.get(POD_GROUPS, self._name)
        if pod_group and phase_of(pod_group) in ("Running", "Completed"):
            self.say(f"PodGroup {self._name} is {phase_of(pod_group)}")
            return {"placed": True}
        self.say(why_waiting(self._api, pod_group) if pod_group else f"PodGroup {self._name} does not exist yet")
        return None

    def missed(self) -> str:
        return f"The gang was not placed in time. {self.last_words}"
