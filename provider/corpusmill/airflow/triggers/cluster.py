"""Waits until a cluster can take jobs."""

import asyncio
from typing import Any

from corpusmill.airflow.triggers.polling import Event, PollingTrigger
from corpusmill.clusters.base import Cluster


class RayClusterTrigger(PollingTrigger):
    def __init__(self, *, user: str, **kwargs: Any) -> None:
        super().__init__(user=user, **kwargs)
        self._user = user
        self._reason: str | None = None

    def check(self, cluster: Cluster) -> Event | None:
        reason = cluster.waiting_for()
        if reason != self._reason:
            self.log.info("Cluster %s: %s", cluster.name, reason or "ready")
            self._reason = reason
        return None if reason else {"ready": True}

    def give_up(self, cluster: Cluster) -> str:
        return f"The cluster {cluster.name} was not ready in time: {self._reason}"

    async def killed(self) -> None:
        cluster = await self.run_cluster.aopen()
        await asyncio.to_thread(cluster.release, self._user)
