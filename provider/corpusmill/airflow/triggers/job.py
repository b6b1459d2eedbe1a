"""Follows a Ray job to its end, and copies its log into the task's."""

import asyncio
from contextlib import suppress
from typing import Any

from asgiref.sync import sync_to_async

from corpusmill.airflow.triggers.polling import Event, PollingTrigger
from corpusmill.clusters.base import Cluster, ClusterGoneError
from corpusmill.clusters.watch import JobWatch


class RayJobTrigger(PollingTrigger):
    """With a `user`, the task owns the job, and stops it at the deadline or when killed. Without, it only watches."""

    def __init__(self, *, job_id: str, user: str | None = None, adopted: bool = False, **kwargs: Any) -> None:
        super().__init__(job_id=job_id, user=user, adopted=adopted, **kwargs)
        self._job_id = job_id
        self._user = user
        self._adopted = adopted
        self._watch = JobWatch(job_id)

    def check(self, cluster: Cluster) -> Event | None:
        status, lines = self._watch.poll(cluster)
        for line in lines:
            self.log.info("%s", line)
        if not status.ended:
            return None
        failure = {} if status.succeeded else {"error": status.describe()}
        return {"job_id": self._job_id, "state": status.state, "adopted": self._adopted, **failure}

    def give_up(self, cluster: Cluster) -> str:
        self.abandon(cluster)
        return f"The Ray job {self._job_id} did not end in time" + (", and was stopped" if self._user else "")

    def abandon(self, cluster: Cluster) -> None:
        if self._user:
            with suppress(ClusterGoneError):
                cluster.jobs().stop(self._job_id)
            cluster.release(self._user)

    def _a_later_try_has_begun(self) -> bool:
        """After a clear, Airflow can kill this trigger when the next try has adopted the job already."""
        from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

        ti = self.task_instance
        assert ti is not None
        states = RuntimeTaskInstance.get_task_states(ti.dag_id, ti.map_index, [ti.task_id], run_ids=[ti.run_id])
        return any(state in ("running", "deferred") for state in states.get(ti.run_id, {}).values())

    async def killed(self) -> None:
        if self._user and not await sync_to_async(self._a_later_try_has_begun)():
            await asyncio.to_thread(self.abandon, await self.run_cluster.aopen())
