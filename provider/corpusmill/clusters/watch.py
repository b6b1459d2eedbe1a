"""Following a cluster and a job, one poll at a time, so that blocking and deferred callers share the logic."""

import time
from collections.abc import Callable
from contextlib import suppress

from corpusmill.clusters.base import Cluster
from corpusmill.clusters.http import Outage, UnreachableError
from corpusmill.clusters.jobs_api import JobStatus
from corpusmill.clusters.waiting import waiting_line
from corpusmill.errors import ClusterError


def _pause(started: float) -> None:
    time.sleep(min(max(0.25, (time.monotonic() - started) / 100), 5))


def wait_until_ready(cluster: Cluster, on_reason: Callable[[str], None] = lambda reason: None) -> None:
    started = time.monotonic()
    while reason := cluster.waiting_for():
        on_reason(reason)
        if cluster.startup_timeout and time.monotonic() - started > cluster.startup_timeout:
            raise ClusterError(f"The cluster was not ready after {cluster.startup_timeout:g} s: {reason}")
        _pause(started)


class JobWatch:
    def __init__(self, job_id: str, shown: int = 0) -> None:
        self._job_id = job_id
        self.shown = shown
        self._held_up: str | None = None

    def poll(self, cluster: Cluster) -> tuple[JobStatus, list[str]]:
        """The job's status, and the whole lines that its log has gained. The status never depends on the log."""
        jobs = cluster.jobs()
        status = jobs.status(self._job_id)
        new = ""
        with suppress(UnreachableError):
            new = jobs.log(self._job_id)[self.shown :]
        notes = []
        if not status.ended:
            with suppress(UnreachableError):
                before, self._held_up = self._held_up, cluster.holding_jobs_up()
                notes = [waiting_line(cluster.name, self._held_up or "ready")] if self._held_up != before else []
            new = new[: new.rfind("\n") + 1]
        self.shown += len(new)
        return status, [*new.splitlines(), *notes]


def follow(cluster: Cluster, job_id: str, on_line: Callable[[str], None]) -> JobStatus:
    watch, outage, started = JobWatch(job_id), Outage(), time.monotonic()
    while True:
        _pause(started)
        try:
            status, lines = watch.poll(cluster)
        except UnreachableError as error:
            outage.endure(error)
            continue
        outage.end()
        for line in lines:
            on_line(line)
        if status.ended:
            return status
