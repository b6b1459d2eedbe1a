"""Waits for a prefetch, and logs the share that is cached."""

import time
from functools import cached_property
from typing import Any

from corpusmill.airflow.hooks.kubernetes import kubernetes_for
from corpusmill.airflow.triggers.polling import ClusterPollingTrigger, Event, PollingTrigger
from corpusmill.clusters.kubernetes.api import Kubernetes
from corpusmill.clusters.kubernetes.fluid.cache import status_of


class FluidCacheTrigger(PollingTrigger):
    def __init__(self, *, name: str, namespace: str | None, conn_id: str | None, **kwargs: Any) -> None:
        super().__init__(name=name, namespace=namespace, conn_id=conn_id, **kwargs)
        self._name, self._namespace, self._conn_id = name, namespace, conn_id

    @cached_property
    def _api(self) -> Kubernetes:
        return kubernetes_for(self._conn_id, self._namespace)

    def check(self) -> Event | None:
        has_ended, words = status_of(self._api, self._name)
        self.say(words)
        return {"ended": True} if has_ended else None

    def missed(self) -> str:
        return f"The prefetch did not end in time. {self.last_words}"


class ClusterCacheTrigger(ClusterPollingTrigger):
    """A cache only saves time, so this never fails a run: what is wrong with the cluster is for other tasks to say."""

    def __init__(self, *, until: float, **kwargs: Any) -> None:
        super().__init__(until=until, **kwargs)
        self._until = until

    def check(self) -> Event | None:
        has_ended, words = self.cluster.caching()
        self.say(words)
        if not has_ended and time.time() < self._until:
            return None
        if not has_ended:
            self.say("The prefetch_timeout has passed. The rest is cached as it is read.")
        return {"ended": has_ended}

    def step(self) -> Event | None:
        if (event := super().step()) and "error" in event:
            self.say(event["error"])
            return {"ended": False}
        return event

    def missed(self) -> str:
        return f"The prefetch did not end in time. {self.last_words}"
