"""The few calls that we make to Kubernetes, on plain dictionaries. Each is safe to repeat."""

import time
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx

from corpusmill.clusters.http import TRIES, UnreachableError, send, with_backoff
from corpusmill.clusters.jobs_api import DASHBOARD_PORT, JobsClient
from corpusmill.clusters.kubernetes.transport import KubernetesTransport, ServiceProxyTransport, message_of
from corpusmill.errors import ClusterError, UserError

Object = dict[str, Any]


@dataclass(frozen=True)
class Resource:
    api_version: str
    plural: str
    namespaced: bool = True
    provider: str = "Kubernetes"


RAY_CLUSTERS = Resource("ray.io/v1", "rayclusters", provider="the KubeRay operator")
POD_GROUPS = Resource("scheduling.volcano.sh/v1beta1", "podgroups", provider="Volcano")
QUEUES = Resource("scheduling.volcano.sh/v1beta1", "queues", namespaced=False, provider="Volcano")
PODS, SECRETS, SERVICES, EVENTS = (Resource("v1", plural) for plural in ("pods", "secrets", "services", "events"))
NODES = Resource("v1", "nodes", namespaced=False)
CLAIMS = Resource("v1", "persistentvolumeclaims")

SECONDS_FOR_A_NAME_TO_BE_FREED = 180

# Without this, a misspelt field is dropped in silence.
_STRICT = {"fieldValidation": "Strict"}


class Kubernetes:
    """One namespace of one API server. `api_client` is the Kubernetes library's."""

    def __init__(self, api_client: Any, namespace: str, *, in_cluster: bool) -> None:
        self.namespace = namespace
        self.in_cluster = in_cluster
        self._api_client = api_client
        self._address = api_client.configuration.host.rstrip("/")
        self._http = httpx.Client(base_url=self._address, transport=KubernetesTransport(api_client))
        self._tries = TRIES

    def hasty(self) -> "Kubernetes":
        """For a look at a cluster that the run can do without."""
        hasty = copy(self)
        hasty._tries = 2
        return hasty

    def _path(self, resource: Resource, name: str = "") -> str:
        root = "/apis" if "/" in resource.api_version else "/api"
        scope = f"/namespaces/{quote(self.namespace, safe='')}" if resource.namespaced else ""
        return f"{root}/{resource.api_version}{scope}/{resource.plural}/{quote(name, safe='')}".rstrip("/")

    def _call(
        self, method: str, resource: Resource, name: str, *, none_for: tuple[int, ...], **options: Any
    ) -> Object | None:
        server = f"Kubernetes at {self._address}"
        response = with_backoff(
            partial(send, self._http, server, method, self._path(resource, name), **options), self._tries
        )
        message = message_of(response)
        if response.is_success:
            return dict(response.json())
        if message and response.status_code in none_for:
            return None
        if response.status_code == 404 and not message:
            raise UserError(f"{server} does not know {resource.plural}. Is {resource.provider} installed?")
        raise UserError(f"{server} refused ({response.status_code}): {(message or response.text)[:2000]}")

    def get(self, resource: Resource, name: str) -> Object | None:
        return self._call("GET", resource, name, none_for=(404,))

    def find(self, resource: Resource, *, labels: str = "", fields: str = "") -> list[Object]:
        found = self._call("GET", resource, "", none_for=(), params={"labelSelector": labels, "fieldSelector": fields})
        return list(found["items"]) if found else []

    def everywhere(self, resource: Resource, *, fields: str = "") -> Iterator[Object]:
        """In all namespaces, a page at a time."""
        params = {"fieldSelector": fields, "limit": "500", "continue": ""}
        while page := self._call("GET", replace(resource, namespaced=False), "", none_for=(), params=params):
            yield from page["items"]
            if not page["metadata"].get("continue"):
                return
            params["continue"] = page["metadata"]["continue"]

    def events_of(self, subject: Object) -> list[Object]:
        """Oldest first."""
        events = self.find(EVENTS, fields=f"involvedObject.uid={subject['metadata']['uid']}")
        return sorted(events, key=lambda event: event.get("lastTimestamp") or event["metadata"]["creationTimestamp"])

    def create(self, resource: Resource, body: Object) -> Object | None:
        """None if the name is taken."""
        return self._call("POST", resource, "", none_for=(409,), params=_STRICT, json=body)

    def patch(self, resource: Resource, name: str, changes: Object) -> Object | None:
        """None if it is gone, or is past the version in `changes`. A merge, because the autoscaler edits it too."""
        headers = {"content-type": "application/merge-patch+json"}
        return self._call("PATCH", resource, name, none_for=(404, 409), params=_STRICT, json=changes, headers=headers)

    def delete(
        self, resource: Resource, name: str, *, if_unchanged: Object | None = None, propagation: str = "Foreground"
    ) -> bool:
        """False if it was gone, or has changed since `if_unchanged` was read."""
        # In the foreground, a name is free only once the pods and the Secret that went with it are gone too.
        options: Object = {"propagationPolicy": propagation}
        if if_unchanged:
            options["preconditions"] = {key: if_unchanged["metadata"][key] for key in ("uid", "resourceVersion")}
        return self._call("DELETE", resource, name, none_for=(404, 409), json=options) is not None

    def wait_until_gone(self, resource: Resource, name: str, hint: str = "") -> bool:
        """For an object that is being deleted. False if the name belongs to one that is not."""
        deadline = time.monotonic() + SECONDS_FOR_A_NAME_TO_BE_FREED
        while (found := self.get(resource, name)) and is_ending(found):
            if time.monotonic() > deadline:
                raise ClusterError(f"The {found['kind']} {name} is still being deleted{hint}")
            time.sleep(0.5)
        return found is None

    def log(self, pod: str, container: str, lines: int) -> str:
        """Its last lines. Empty if the container never started, or its node does not answer."""
        params = {"container": container, "tailLines": lines}
        request = partial(send, self._http, f"Kubernetes at {self._address}", "GET", f"{self._path(PODS, pod)}/log")
        try:
            response = with_backoff(partial(request, params=params), self._tries)
        except UnreachableError:
            return ""
        return response.text if response.is_success else ""

    def jobs_by_proxy(self, service: str, token: str) -> JobsClient:
        address = f"{self._address}{self._path(SERVICES, service)}:{DASHBOARD_PORT}/proxy"
        return JobsClient(address, token, proxy=ServiceProxyTransport(self._api_client))


def condition(subject: Object, kind: str) -> Object:
    return next((found for found in subject.get("status", {}).get("conditions", ()) if found["type"] == kind), {})


def owned_by(owner: Object) -> list[Object]:
    """The `ownerReferences` of an object that goes with `owner`, and keeps its name taken until then."""
    kind = {key: owner[key] for key in ("apiVersion", "kind")}
    return [kind | {key: owner["metadata"][key] for key in ("name", "uid")} | {"blockOwnerDeletion": True}]


def is_ending(subject: Object) -> bool:
    return "deletionTimestamp" in subject["metadata"]


def unless_changed(subject: Object, changes: Object) -> Object:
    """For a patch that replaces a list."""
    return changes | {
        "metadata": changes.get("metadata", {}) | {"resourceVersion": subject["metadata"]["resourceVersion"]}
    }
