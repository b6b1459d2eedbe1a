"""Stands in for Volcano's scheduler: admits PodGroups by their queue's CPUs, and binds only whole gangs."""

from kubernetes.utils import parse_quantity

from tests.cluster.support import node
from tests.cluster.support.admin import claims_of


def _phase(group):
    return group.get("status", {}).get("phase", "Pending")


class Volcano:
    def __init__(self, admin):
        self._admin = admin

    def _set(self, group, **status):
        if not status.items() <= group.get("status", {}).items():
            group["status"] = self._admin.patch("podgroups", group, {"status": status})["status"]

    def _admit(self, group, groups):
        queue = group["spec"]["queue"]
        most = self._admin.call("GET", "queues", None, queue)["spec"].get("capability", {}).get("cpu", "1e9")
        held = [other for other in groups if other["spec"]["queue"] == queue and _phase(other) != "Pending"]
        if sum(parse_quantity(gang["spec"]["minResources"]["cpu"]) for gang in (group, *held)) <= parse_quantity(most):
            self._set(group, phase="Inqueue")
        else:
            self._admin.tell(group, "PodGroup", "Normal", "Unschedulable", "queue resource quota insufficient")

    def _place(self, group, pods):
        labels = self._admin.call("GET", "nodes", None, node.NAME)["metadata"]["labels"]
        fitting = [pod for pod in pods if pod["spec"].get("nodeSelector", {}).items() <= labels.items()]
        if len(fitting) >= group["spec"]["minMember"]:
            for pod in (pod for pod in fitting if "nodeName" not in pod["spec"]):
                binding = {"metadata": {"name": pod["metadata"]["name"]}, "target": {"name": node.NAME}}
                self._admin.on("POST", "pods", pod, "binding", json=binding)
            self._set(group, phase="Running")
        elif len(fitting) < len(pods):
            message = f"{len(pods) - len(fitting)}/{len(pods)} tasks in gang unschedulable"
            self._set(group, conditions=[{"type": "Unschedulable", "status": "True", "message": message}])

    def step(self):
        groups = sorted(self._admin.list("podgroups"), key=lambda group: group["metadata"]["creationTimestamp"])
        pods = [pod for pod in self._admin.list("pods") if pod["spec"]["schedulerName"] == "volcano"] if groups else []
        claims = {claim["metadata"]["name"] for claim in self._admin.list("persistentvolumeclaims")} if pods else set()
        pods = [pod for pod in pods if claims_of(pod) <= claims]
        for group in groups:
            if _phase(group) == "Pending":
                self._admit(group, groups)
            else:
                name = group["metadata"]["name"]
                self._place(
                    group, [p for p in pods if p["metadata"]["annotations"]["scheduling.k8s.io/group-name"] == name]
                )
