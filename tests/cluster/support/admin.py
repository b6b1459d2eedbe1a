"""The cluster's administrator: a client that shares nothing with the product's."""

import ssl
import threading
import traceback
from contextlib import contextmanager

import httpx

_ROOTS = {
    "rayclusters": "/apis/ray.io/v1",
    "podgroups": "/apis/scheduling.volcano.sh/v1beta1",
    "queues": "/apis/scheduling.volcano.sh/v1beta1",
    **dict.fromkeys(["datasets", "dataloads", "alluxioruntimes", "juicefsruntimes"], "/apis/data.fluid.io/v1alpha1"),
}


class Admin:
    def __init__(self, address, certificate, token):
        self.http = httpx.Client(
            base_url=address,
            verify=ssl.create_default_context(cafile=certificate),
            headers={"Authorization": f"Bearer {token}"},
            trust_env=False,
            timeout=30,
        )

    def call(self, method, plural, namespace=None, *names, **options):
        scope = ["namespaces", namespace] if namespace else []
        response = self.http.request(
            method, "/".join([_ROOTS.get(plural, "/api/v1"), *scope, plural, *names]), **options
        )
        return response.raise_for_status().json()

    def list(self, plural, namespace=None):
        return self.call("GET", plural, namespace)["items"]

    def create(self, plural, body, **params):
        namespace = body["metadata"].get("namespace")
        return self.call("POST", plural, namespace, json=body, params={"fieldValidation": "Strict", **params})

    def on(self, method, plural, subject, *subresource, **options):
        metadata = subject["metadata"]
        return self.call(method, plural, metadata.get("namespace"), metadata["name"], *subresource, **options)

    def patch(self, plural, subject, changes, *subresource):
        headers = {"content-type": "application/merge-patch+json"}
        return self.on("PATCH", plural, subject, *subresource, json=changes, headers=headers)

    def tell(self, subject, kind, type, reason, message):
        """An event, once."""
        metadata = subject["metadata"]
        about = {"kind": kind, **{key: metadata[key] for key in ("name", "namespace", "uid")}}
        name = {"name": f"{metadata['uid']}.{reason.lower()}", "namespace": metadata["namespace"]}
        if all(event["metadata"]["name"] != name["name"] for event in self.list("events", metadata["namespace"])):
            event = {"metadata": name, "involvedObject": about, "type": type, "reason": reason, "message": message}
            self.create("events", event)


def holds(subject, condition):
    return any((one["type"], one["status"]) == (condition, "True") for one in subject["status"].get("conditions") or ())


def claims_of(pod):
    return {v["persistentVolumeClaim"]["claimName"] for v in pod["spec"]["volumes"] if "persistentVolumeClaim" in v}


@contextmanager
def reconciling(step):
    """Calls `step` over and over in a thread, as a controller would."""
    ended = threading.Event()

    def loop():
        while not ended.wait(0.4):
            try:
                step()
            except httpx.HTTPStatusError as error:
                if error.response.status_code not in (404, 409):
                    print(error.response.text)
            except httpx.TransportError:
                pass  # A test has taken the API server down.
            except Exception:
                traceback.print_exc()

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
