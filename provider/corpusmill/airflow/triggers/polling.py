"""Waiting on a cluster. A trigger states one check; deferred and blocking tasks both run that."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import AsyncIterator
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent

from corpusmill.airflow.run_cluster import RunCluster
from corpusmill.clusters.base import Cluster
from corpusmill.errors import CorpusmillError, UserError

Event = dict[str, Any]
"""Carries all that the task needs to go on, since `airflow tasks test` drops a deferral's other arguments."""

_unfinished_kills: set["asyncio.Task[None]"] = set()


class PollingTrigger(BaseTrigger):
    def __init__(self, *, cluster: dict[str, Any], poll_interval: float, deadline: float | None, **own: Any) -> None:
        super().__init__()
        self._arguments = {"cluster": cluster, "poll_interval": poll_interval, "deadline": deadline, **own}
        self.run_cluster = RunCluster(**cluster)
        self._poll_interval = poll_interval
        self._deadline = deadline
        self._started = time.monotonic()

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{type(self).__module__}.{type(self).__name__}", self._arguments

    @abstractmethod
    def check(self, cluster: Cluster) -> Event | None:
        """None to go on waiting."""

    @abstractmethod
    def give_up(self, cluster: Cluster) -> str:
        """Act on the deadline, which Airflow does not enforce for a deferred task, and say what was missed."""

    def step(self, cluster: Cluster) -> Event | None:
        try:
            event = self.check(cluster)
            if event is None and self._deadline is not None and time.time() > self._deadline:
                return {"error": self.give_up(cluster), "timed_out": True}
        except CorpusmillError as error:
            return {"error": str(error), "retry": not isinstance(error, UserError)}
        return event

    def _pause(self) -> float:
        """Brisk at first, so that a short job is not kept waiting."""
        return min(self._poll_interval, max(0.3, (time.monotonic() - self._started) / 30))

    def wait(self, cluster: Cluster) -> Event:
        while (event := self.step(cluster)) is None:
            time.sleep(self._pause())
        return event

    @abstractmethod
    async def killed(self) -> None:
        """A user has marked or cleared the task."""

    async def on_kill(self) -> None:
        # Airflow cancels the trigger again every second, and that would cut `killed` short.
        task = asyncio.create_task(self.killed())
        _unfinished_kills.add(task)
        task.add_done_callback(_unfinished_kills.discard)
        await asyncio.shield(task)

    async def run(self) -> AsyncIterator[TriggerEvent]:
        cluster = await self.run_cluster.aopen()
        while (event := await asyncio.to_thread(self.step, cluster)) is None:
            await asyncio.sleep(self._pause())
        yield TriggerEvent(event)
