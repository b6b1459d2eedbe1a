"""The interface behind which every kind of cluster stands."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import httpx

from corpusmill.clusters.jobs_api import JobsClient
from corpusmill.errors import ClusterError, UserError


class ClusterGoneError(ClusterError):
    """The cluster was deleted, or never created."""


class ClusterDiedError(ClusterGoneError):
    """Ray ended by itself, and its jobs are lost. `acquire` starts it again."""


class DeadlineError(UserError):
    """The cluster has passed one of its own time limits, so a retry would find it as late."""


class RefusedError(UserError):
    """The scheduler will never take the gang. That of another Kubernetes cluster may."""


class Cluster(ABC):
    """A handle that is found again by its name alone, from any process. Every method is safe to repeat.

    A cluster lives while it has users. Each set-up of a run is one, until its teardown, and each job or pod is
    another. So a job that is cleared after the teardown gets a cluster again, and that one goes when the job ends.
    """

    def __init__(self, name: str, startup_timeout: float | None, python: str) -> None:
        self.name = name
        self.startup_timeout = startup_timeout
        """None if `waiting_for` keeps the time itself."""
        self.python = python
        """The interpreter that has corpusmill on the cluster's nodes."""

    @property
    def job_metadata(self) -> dict[str, str]:
        """Marks the jobs that are submitted through this handle."""
        return {"corpusmill_cluster": self.name}

    @abstractmethod
    def acquire(self, user: str, secrets: Mapping[str, str] | None = None) -> None:
        """Start the cluster unless it is there, without waiting for it, and count `user` among its users.

        `secrets` become variables of its processes, by a way that no log, job or command line shows.
        """

    @abstractmethod
    def release(self, user: str) -> None:
        """Delete the cluster if `user` was its last."""

    @abstractmethod
    def delete(self) -> None:
        """Leave nothing running, whoever the users are."""

    @abstractmethod
    def waiting_for(self) -> str | None:
        """Why the cluster cannot take jobs yet, or None if it can. Raises if it never will."""

    @abstractmethod
    def jobs(self) -> JobsClient:
        """Raises ClusterGoneError if there is no cluster. Asking shows that the run is still alive."""

    def death(self) -> ClusterDiedError | None:
        """To ask after a failure: if Ray has ended by itself, that is the cause."""
        return None

    def dashboard(self) -> str:
        """Its address for a browser."""
        return str(httpx.URL(self.jobs().address).copy_with(userinfo=b""))

    def holding_jobs_up(self) -> str | None:
        """Why a running job makes no progress, if the cluster knows. Raises DeadlineError past a limit of its own."""
        return None

    def caching(self) -> tuple[bool, str]:
        """Whether the prefetch of its data has ended, and how far it is."""
        return True, "The cluster has no cache"

    def grow(self, input_bytes: int) -> str | None:
        """Give a cluster with `workers: auto` the size for so much input, and say which that is."""
        return None

    def times_to_start(self) -> dict[str, float]:
        """The seconds of `queue_wait` and `startup`, for a cluster that is ready and knows them."""
        return {}
