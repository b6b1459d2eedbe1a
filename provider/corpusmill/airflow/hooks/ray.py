"""The `ray` connection type."""

from functools import cached_property
from typing import Any

import httpx
from airflow.sdk import BaseHook, Connection

from corpusmill.clusters.jobs_api import DASHBOARD_PORT, JobsClient
from corpusmill.errors import CorpusmillError, UserError


def client_for(connection: Connection) -> JobsClient:
    host = (connection.host or "").strip()
    if not host:
        raise UserError(f"The connection {connection.conn_id} has no dashboard address")
    try:
        address = httpx.URL(host if "://" in host else f"http://{host}")
    except httpx.InvalidURL as error:
        raise UserError(f"The connection {connection.conn_id} has a bad address: {error}") from None
    port = connection.port or address.port or (None if "://" in host else DASHBOARD_PORT)
    return JobsClient(str(address.copy_with(port=port)), connection.password)


class RayHook(BaseHook):
    """Talks to the Jobs API of a running Ray cluster.

    :param ray_conn_id: a connection whose host is the dashboard's address and whose password is Ray's token.
    """

    conn_name_attr = "ray_conn_id"
    default_conn_name = "ray_default"
    conn_type = "ray"
    hook_name = "Ray"

    def __init__(self, ray_conn_id: str = default_conn_name, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ray_conn_id = ray_conn_id

    @cached_property
    def _client(self) -> JobsClient:
        return client_for(self.get_connection(self.ray_conn_id))

    def submit_job(self, submission_id: str, entrypoint: str, **options: Any) -> None:
        """Does nothing if a job has this id already. ``options`` are Ray's, such as ``runtime_env``."""
        self._client.submit(submission_id, entrypoint, **options)

    def get_job_state(self, submission_id: str) -> str:
        """PENDING, RUNNING, SUCCEEDED, FAILED, STOPPED, or MISSING if the cluster does not know the job."""
        return self._client.status(submission_id).state

    def get_job_log(self, submission_id: str) -> str:
        return self._client.log(submission_id)

    def stop_job(self, submission_id: str) -> None:
        self._client.stop(submission_id)

    def test_connection(self) -> tuple[bool, str]:
        try:
            return True, f"Connected to Ray {self._client.version()}"
        except CorpusmillError as error:
            return False, str(error)
