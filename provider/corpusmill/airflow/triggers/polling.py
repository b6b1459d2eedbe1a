"""Waiting. A trigger states one check, in blocking code; deferred and blocking tasks both run that."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import AsyncIterator
from functools import cached_property
from typing import Any, Self

from airflow.triggers.base import BaseTrigger, TriggerEvent

from corpusmill.airflow.notes import TaskKey, key_of, leave_note
from corpusmill.airflow.run_cluster import RunCluster
from corpusmill.clusters.base import Cluster, DeadlineError
from corpusmill.clusters.http import Outage, UnreachableError
from corpusmill.errors import CorpusmillError, UserError

Event = dict[str, Any]
"""Carries all that the task needs to go on, since `airflow tasks test` drops a deferral's other arguments."""


class PollingTrigger(BaseTrigger):
    def __init__(self, *, poll_interval: float, deadline: float | None, **own: Any) -> None:
        super().__init__()
        self._arguments = {"poll_interval": poll_interval, "deadline": deadline, **own}
        self._poll_interval = poll_interval
        self._deadline = deadline
        self._started = time.monotonic()
        self._outage = Outage()
        self.last_words: str | None = None
        self._waiter: TaskKey | None = None

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{type(self).__module__}.{type(self).__name__}", self._arguments

    @abstractmethod
    def check(self) -> Event | None:
        """None to go on waiting."""

    @abstractmethod
    def missed(self) -> str:
        """What has not happened by the deadline, which Airflow does not enforce for a deferred task."""

    def abandon(self) -> None:
        """Give up what the task holds, at a deadline or when it is killed."""

    def within(self, task_instance: Any) -> Self:
        """For a task that waits in its own process."""
        self._waiter = key_of(task_instance)
        return self

    def show(self, words: str) -> None:
        """In the Curation tab."""
        if self.trigger_id is not None and self.task_instance is not None:
            self._waiter = key_of(self.task_instance)
        if self._waiter:
            leave_note(self._waiter, doing=words)

    def say(self, words: str) -> None:
        if words != self.last_words:
            self.log.info("%s", words)
            self.show(words)
            self.last_words = words

    def _check_in_time(self) -> Event | None:
        event = None
        try:
            event = self.check()
            self._outage.end()
        except UnreachableError as error:
            self._outage.endure(error)
            self.say(f"{error}. Trying again.")
        if event is None and self._deadline is not None and time.time() > self._deadline:
            return self._give_up(self.missed(), retry=True)
        return event

    def _give_up(self, message: str, *, retry: bool) -> Event:
        self.abandon()
        return {"error": message, "timed_out": True, "retry": retry}

    def step(self) -> Event | None:
        try:
            try:
                return self._check_in_time()
            except DeadlineError as error:
                return self._give_up(str(error), retry=False)
        except CorpusmillError as error:
            return {"error": str(error), "retry": not isinstance(error, UserError)}

    def _pause(self) -> float:
        """Brisk at first, so that a short job is not kept waiting."""
        return min(self._poll_interval, max(0.3, (time.monotonic() - self._started) / 30))

    def wait(self) -> Event:
        while (event := self.step()) is None:
            time.sleep(self._pause())
        return event

    async def run(self) -> AsyncIterator[TriggerEvent]:
        while (event := await asyncio.to_thread(self.step)) is None:
            await asyncio.sleep(self._pause())
        yield TriggerEvent(event)

    def a_later_try_has_begun(self) -> bool:
        """After a clear, Airflow can kill this trigger when the next try has adopted its work already."""
        from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

        ti = self.task_instance
        assert ti is not None
        states = RuntimeTaskInstance.get_task_states(ti.dag_id, ti.map_index, [ti.task_id], run_ids=[ti.run_id])
        return any(state in ("running", "deferred") for state in states.get(ti.run_id, {}).values())

    def killed(self) -> None:
        self.abandon()

    async def on_kill(self) -> None:
        # Airflow cancels the trigger again every second. The shield keeps that from dropping the call unstarted.
        await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, self.killed))


class ClusterPollingTrigger(PollingTrigger):
    def __init__(self, *, cluster: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(cluster=cluster, **kwargs)
        self._run_cluster = RunCluster(**cluster)

    @cached_property
    def cluster(self) -> Cluster:
        return self._run_cluster.open()
