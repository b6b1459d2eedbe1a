"""A Ray cluster that somebody else runs. It is never started or removed; only our own jobs are stopped."""

from collections.abc import Mapping

from corpusmill.clusters.base import Cluster
from corpusmill.clusters.http import UnreachableError
from corpusmill.clusters.jobs_api import JobsClient
from corpusmill.recipe.cluster import ExistingSettings


class ExistingCluster(Cluster):
    def __init__(self, name: str, settings: ExistingSettings, client: JobsClient) -> None:
        super().__init__(name, settings.startup_timeout, settings.python)
        self._client = client

    def acquire(self, user: str, secrets: Mapping[str, str] | None = None) -> None:
        pass

    def release(self, user: str) -> None:
        pass

    def delete(self) -> None:
        self._client.stop_all(self.job_metadata)

    def waiting_for(self) -> str | None:
        try:
            self._client.version()
        except UnreachableError as error:
            return str(error)
        return None

    def jobs(self) -> JobsClient:
        return self._client
