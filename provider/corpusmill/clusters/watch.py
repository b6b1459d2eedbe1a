"""Following a cluster and a job, one poll at a time, so that blocking and deferred callers share the logic."""

import time
from contextlib import suppress

from corpusmill.clusters.base import Cluster
from corpusmill.clusters.jobs_api import JobStatus, UnreachableError
from corpusmill.errors import ClusterError


def wait_until_ready(cluster: Cluster) -> None:
    deadline = time.monotonic() + cluster.startup_timeout
    while reason := cluster.waiting_for():
        if time.monotonic() > deadline:
            raise ClusterError(f"The cluster was not ready after {cluster.startup_timeout:g} s: {reason}")
        time.sleep(0.2)


class JobWatch:
    def __init__(self, job_id: str) -> None:
        self._job_id = job_id
        self._shown = 0

    def poll(self, cluster: Cluster) -> tuple[JobStatus, list[str]]:
        """The job's status, and the whole lines that its log has gained. The status never depends on the log."""
        jobs = cluster.jobs()
        status = jobs.status(self._job_id)
        new = ""
        with suppress(UnreachableError):
            new = jobs.log(self._job_id)[self._shown :]
        if not status.ended:
            new = new[: new.rfind("\n") + 1]
        self._shown += len(new)
        return status, new.splitlines()
