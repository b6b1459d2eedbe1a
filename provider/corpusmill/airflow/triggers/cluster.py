"""Waits until a cluster can take jobs."""

from typing import Any

from corpusmill.airflow.triggers.polling import ClusterPollingTrigger, Event
from corpusmill.clusters.waiting import waiting_line


class RayClusterTrigger(ClusterPollingTrigger):
    def __init__(self, *, user: str, **kwargs: Any) -> None:
        super().__init__(user=user, **kwargs)
        self._user = user

    def check(self) -> Event | None:
        reason = self.cluster.waiting_for()
        self.say(waiting_line(self.cluster.name, reason or "ready"))
        return None if reason else {"ready": True, "seconds": self.cluster.times_to_start()}

    def missed(self) -> str:
        return f"The cluster was not ready in time. {self.last_words}"

    def abandon(self) -> None:
        self.cluster.release(self._user)
