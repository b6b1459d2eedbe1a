"""Requests that outlast a busy or briefly absent server."""

import time
from collections.abc import Callable
from typing import Any

import httpx
import tenacity

from corpusmill.errors import ClusterError

TIMEOUT = httpx.Timeout(60, connect=10)
TRIES = 6
_LONGEST_OUTAGE = 300


class UnreachableError(ClusterError):
    """No answer, or one that says to come back later."""


def send(client: httpx.Client, server: str, method: str, path: str, **options: Any) -> httpx.Response:
    try:
        response = client.request(method, path, **options)
    except httpx.TransportError as error:
        raise UnreachableError(f"Cannot reach {server}: {error}") from None
    # Ray reports a repeated submission id as a 500.
    if response.status_code == 429 or (response.is_server_error and "already exists" not in response.text):
        raise UnreachableError(f"{server} answered {response.status_code}: {response.text[-500:]}")
    return response


def with_backoff(request: Callable[[], httpx.Response], tries: int = TRIES) -> httpx.Response:
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(UnreachableError),
        stop=tenacity.stop_after_attempt(tries),
        wait=tenacity.wait_exponential(0.5, max=15) + tenacity.wait_random(0, 0.25),
        reraise=True,
    )(request)


class Outage:
    """Lets a poller outlast a server's restart, since the job that it watches is running all the while."""

    def __init__(self) -> None:
        self._since: float | None = None

    def end(self) -> None:
        self._since = None

    def endure(self, error: UnreachableError) -> None:
        self._since = self._since or time.monotonic()
        if time.monotonic() - self._since > _LONGEST_OUTAGE:
            raise error
