"""Lets httpx send through the Kubernetes client, which knows every kind of credential, certificate and proxy."""

from typing import Any

import httpx
import urllib3

from corpusmill.clusters.http import TIMEOUT, UnreachableError
from corpusmill.errors import UserError


def message_of(response: httpx.Response) -> str | None:
    """What the API server says of a failure. None if the answer is not a Status of its own."""
    if response.is_success or "json" not in response.headers.get("content-type", ""):
        return None
    status = response.json()
    return str(status.get("message")) if isinstance(status, dict) and status.get("kind") == "Status" else None


class KubernetesTransport(httpx.BaseTransport):
    def __init__(self, api_client: Any) -> None:
        self._api_client = api_client

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        # Asked for each request, so that a short-lived token is renewed.
        credentials = {auth["key"]: auth["value"] for auth in self._api_client.configuration.auth_settings().values()}
        try:
            answer = self._api_client.rest_client.pool_manager.request(
                request.method,
                str(request.url),
                body=request.read(),
                headers={**request.headers, **credentials},
                timeout=urllib3.Timeout(connect=TIMEOUT.connect, read=TIMEOUT.read),
                retries=False,
            )
        except urllib3.exceptions.HTTPError as error:
            raise httpx.TransportError(str(error)) from None
        headers = {"content-type": answer.headers.get("content-type", "")}
        response = httpx.Response(answer.status, headers=headers, content=answer.data)
        if (message := message_of(response)) and answer.status == 401:
            raise UserError(f"Kubernetes at {request.url.host} refused the connection's credentials (401)")
        if message and answer.status == 403:
            raise UserError(f"Kubernetes refused (403): {message}")
        return response


class ServiceProxyTransport(KubernetesTransport):
    def handle_request(self, request: httpx.Request) -> httpx.Response:
        response = super().handle_request(request)
        # The proxy's own 404, for a Service without endpoints, must not pass for Ray's "no such job".
        if message := message_of(response):
            raise UnreachableError(f"Cannot reach Ray through the API server: {message}")
        return response
