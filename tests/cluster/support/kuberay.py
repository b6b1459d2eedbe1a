"""Stands in for the KubeRay operator, with its Volcano plugin off: a Secret, a Service, pods and a status."""

import secrets
import shlex
from copy import deepcopy
from pathlib import Path

import httpx

from tests.cluster.support.admin import holds
from tests.cluster.support.node import RAYLESS_IMAGE

# The pods share two cores, so they start Ray as a local cluster does, which outlasts a busy machine.
_RAY_START = (
    "python -m corpusmill.clusters.local.head start --dashboard-agent-listen-port=52365 "
    "--dashboard-agent-grpc-port=8266 --runtime-env-agent-port=8267 --metrics-export-port=8080"
)


def _owned(cluster, **metadata):
    own = cluster["metadata"]
    owner = {"apiVersion": "ray.io/v1", "kind": "RayCluster", "name": own["name"], "uid": own["uid"]}
    owners = [{**owner, "controller": True, "blockOwnerDeletion": True}]
    return {**metadata, "namespace": own["namespace"], "ownerReferences": owners}


def _pod(cluster, group):
    name, pod = cluster["metadata"]["name"], deepcopy(group["template"])
    role = "worker" if "groupName" in group else "head"
    labels = {"ray.io/cluster": name, "ray.io/node-type": role, "ray.io/group": group.get("groupName", "headgroup")}
    given = pod.get("metadata", {})
    pod["metadata"] = _owned(
        cluster, **given | {"labels": given.get("labels", {}) | labels}, generateName=f"{name}-{role}-"
    )
    container = pod["spec"]["containers"][0]
    cpus = group.get("rayStartParams", {}).get("num-cpus") or container["resources"]["limits"]["cpu"]
    head = f"{name}-head-svc.{cluster['metadata']['namespace']}.svc.cluster.local"
    start = {
        "head": f"{_RAY_START} --head --dashboard-host=0.0.0.0 --no-monitor",
        "worker": f"until (: </dev/tcp/{head}/8265) 2>/dev/null; do sleep .3; done; {_RAY_START} --address={head}:6379",
    }
    container["command"] = ["bash", "-c", f"{start[role]} --block --num-cpus={cpus}"]
    if container["image"] == RAYLESS_IMAGE:
        root = shlex.quote(str(Path(__file__).parents[3]))
        container["command"] = ["bash", "-c", f"PYTHONPATH={root} python -m tests.cluster.support.rayless_pod {role}"]
    if cluster["spec"].get("authOptions") == {"mode": "token"}:
        token = {"name": "RAY_AUTH_TOKEN", "valueFrom": {"secretKeyRef": {"name": name, "key": "auth_token"}}}
        container["env"] = [*container.get("env", ()), {"name": "RAY_AUTH_MODE", "value": "token"}, token]
    return pod


def _condition(type, holds, reason="Observed", message=""):
    return {
        "type": type,
        "status": str(bool(holds)),
        "reason": reason,
        "message": message,
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    }


class KubeRay:
    def __init__(self, admin):
        self._admin = admin

    def _ensure(self, plural, body):
        if all(found["metadata"]["name"] != body["metadata"]["name"] for found in self._admin.list(plural)):
            self._admin.create(plural, body)

    def _make_pods(self, cluster, pods):
        """The condition that says why a pod was refused, if one was."""
        for group in (cluster["spec"]["headGroupSpec"], *cluster["spec"].get("workerGroupSpecs", ())):
            name = group.get("groupName", "headgroup")
            for _ in range(
                group.get("replicas", 1) - sum(p["metadata"]["labels"]["ray.io/group"] == name for p in pods)
            ):
                try:
                    self._admin.create("pods", _pod(cluster, group))
                except httpx.HTTPStatusError as error:
                    reason = "FailedCreateHeadPod" if name == "headgroup" else "FailedCreateWorkerPod"
                    return [_condition("ReplicaFailure", True, reason, f"{reason}\n{error.response.json()['message']}")]
        return []

    def _reconcile(self, cluster):
        name, head = cluster["metadata"]["name"], cluster["spec"]["headGroupSpec"]["template"]["spec"]["containers"][0]
        if any(variable["name"] == "RAY_REDIS_ADDRESS" for variable in head.get("env", ())):
            message = "RAY_REDIS_ADDRESS is set without GCS fault tolerance"
            return self._admin.tell(cluster, "RayCluster", "Warning", "InvalidRayClusterSpec", message)
        self._ensure(
            "secrets", {"metadata": _owned(cluster, name=name), "stringData": {"auth_token": secrets.token_hex()}}
        )
        service = {
            "clusterIP": "None",
            "publishNotReadyAddresses": True,
            "selector": {"ray.io/cluster": name, "ray.io/node-type": "head"},
            "ports": [{"name": "dashboard", "port": 8265}, {"name": "gcs-server", "port": 6379}],
        }
        self._ensure("services", {"metadata": _owned(cluster, name=f"{name}-head-svc"), "spec": service})
        pods = [pod for pod in self._admin.list("pods") if pod["metadata"]["labels"].get("ray.io/cluster") == name]
        for pod in pods:
            if pod["status"]["phase"] == "Failed":
                self._admin.on("DELETE", "pods", pod)
        ready = [pod["metadata"]["labels"]["ray.io/node-type"] for pod in pods if holds(pod, "Ready")]
        conditions = [_condition("HeadPodReady", "head" in ready), *self._make_pods(cluster, pods)]
        status = {"conditions": conditions, "readyWorkerReplicas": ready.count("worker")}
        return status == cluster.get("status") or self._admin.patch(
            "rayclusters", cluster, {"status": status}, "status"
        )

    def step(self):
        for cluster in self._admin.list("rayclusters"):
            if cluster["spec"].get("suspend"):
                selector = {"labelSelector": f"ray.io/cluster={cluster['metadata']['name']}"}
                self._admin.call("DELETE", "pods", cluster["metadata"]["namespace"], params=selector)
            elif "deletionTimestamp" not in cluster["metadata"]:
                self._reconcile(cluster)
