"""Follows a Ray job to its end, and copies its log into the task's."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from corpusmill.airflow.notes import key_of
from corpusmill.airflow.triggers.polling import ClusterPollingTrigger, Event
from corpusmill.clusters.waiting import parse_waiting
from corpusmill.clusters.watch import JobWatch
from corpusmill.engine.protocol import TAB, Progress
from corpusmill.errors import ClusterError

_LOG_POSITION = "ray_log_position"


def _doing(line: str) -> str | None:
    """No other line of a job's log goes into XCom."""
    progress = Progress.parse(line)
    return progress.words() if progress else parse_waiting(line)


class RayJobTrigger(ClusterPollingTrigger):
    """With a `user`, the task owns the job, and stops it at the deadline or when killed. Without, it only watches."""

    def __init__(self, *, job_id: str, user: str | None = None, adopted: bool = False, **kwargs: Any) -> None:
        super().__init__(job_id=job_id, user=user, adopted=adopted, **kwargs)
        self._job_id = job_id
        self._user = user
        self._adopted = adopted

    @cached_property
    def _bookmark(self) -> dict[str, Any] | None:
        """Where a triggerer notes how much of the log it has copied, so that the next one repeats no line."""
        if self.trigger_id is None or self.task_instance is None:
            return None
        return {"key": _LOG_POSITION, **key_of(self.task_instance)}

    @cached_property
    def _watch(self) -> JobWatch:
        from airflow.sdk.execution_time.xcom import XCom

        positions = XCom.get_one(**self._bookmark) if self._bookmark else None
        return JobWatch(self._job_id, (positions or {}).get(self._job_id, 0))

    def check(self) -> Event | None:
        from airflow.sdk.execution_time.xcom import XCom

        status, lines = self._watch.poll(self.cluster)
        for line in lines:
            if not line.startswith(TAB):
                self.log.info("%s", line)
        if not status.ended:
            if words := next(filter(None, map(_doing, reversed(lines))), None):
                self.show(words)
            if lines and self._bookmark:
                XCom.set(value={self._job_id: self._watch.shown}, **self._bookmark)
            return None
        failure = {} if status.succeeded else {"error": status.describe()}
        return {"job_id": self._job_id, "state": status.state, "adopted": self._adopted, **failure}

    def missed(self) -> str:
        return f"The Ray job {self._job_id} did not end in time" + (", and was stopped" if self._user else "")

    def abandon(self) -> None:
        if self._user:
            with suppress(ClusterError):
                self.cluster.jobs().stop(self._job_id)
            self.cluster.release(self._user)

    def killed(self) -> None:
        if self._user and not self.a_later_try_has_begun():
            self.abandon()
