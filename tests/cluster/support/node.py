"""Stands in for a kubelet and the cluster's DNS. Each bound pod is a real process, with its own network address.

It runs a pod's init containers and its first container in the tests' own environment and file system, so it pulls no
image and enforces no limit. Of a Ray pod's volumes it mounts only the claims of the stand-in for Fluid. A pod that is
not Ray's is a `BatchPod`.
"""

import base64
import os
import re
import shlex
import socket
import subprocess
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from corpusmill.clusters.local.launch import ON_ONE_MACHINE
from tests.cluster.support.batch_pod import BatchPod, serving_logs
from tests.cluster.support.rayless_pod import AGENT_PORT
from tests.support.commands import BIN

NAME = "node"
IMAGE = "corpusmill-worker:test"
RAYLESS_IMAGE = "corpusmill-worker:rayless"
"""For tests whose subject is not Ray, whose every start and job costs seconds."""
_IMAGES = (IMAGE, RAYLESS_IMAGE)
_numbers = count(2)  # The nodes of all control planes share one pod network.
_SANDBOX = """
echo; read wired
echo {name} >/proc/sys/kernel/hostname
mount -t tmpfs none /run/pod; mount -t tmpfs none /dev/shm; cd /run/pod
ip link set lo up; ip address add {address}/16 dev eth0; ip link set eth0 up
exec >&2
{command}
"""


def _listens(address, port):
    with suppress(OSError), socket.create_connection((address, port), 0.3):
        return True
    return False


def _expanded(text, variables):
    return re.sub(r"\$\$|\$\((\w+)\)", lambda found: variables.get(found[1], found[0]) if found[1] else "$", text)


def _environment():
    models = os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    folders = {"PATH": f"{BIN}:{os.environ['PATH']}", "HF_HOME": models, "HOME": "/run/pod", "RAY_TMPDIR": "/run/pod"}
    return folders | ON_ONE_MACHINE


class Node:
    def __init__(self, admin, logs, certificate):
        self._admin, self._logs = admin, logs
        self._sandboxes, self._batch_pods, self._reported = {}, {}, {}
        self._serving = ExitStack()
        port = self._serving.enter_context(serving_logs(logs, certificate))
        self._own_hosts = Path("/etc/hosts").read_text().splitlines()[0]
        room = {"cpu": "256", "memory": "1024Gi", "nvidia.com/gpu": "8", "pods": "110"}
        status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        status["addresses"] = [{"type": "InternalIP", "address": "127.0.0.1"}]
        status["daemonEndpoints"] = {"kubeletEndpoint": {"Port": port}}
        node = admin.create("nodes", {"metadata": {"name": NAME, "labels": {"pool": "cpu"}}, "status": status})
        admin.patch("nodes", node, {"spec": {"taints": None}})

    def _secret(self, pod, name):
        data = self._admin.call("GET", "secrets", pod["metadata"]["namespace"], name)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def _command(self, pod, container):
        variables = {}
        for source in container.get("envFrom", ()):
            variables |= self._secret(pod, source["secretRef"]["name"])
        for variable in container.get("env", ()):
            reference = variable.get("valueFrom", {}).get("secretKeyRef")
            plain = _expanded(variable.get("value", ""), variables)
            variables[variable["name"]] = self._secret(pod, reference["name"])[reference["key"]] if reference else plain
        words = [_expanded(word, variables) for word in (*container["command"], *container.get("args", ()))]
        return shlex.join(["env", *map("=".join, variables.items()), *words])

    def _mounts(self, pod):
        for volume in (volume for volume in pod["spec"]["volumes"] if "persistentVolumeClaim" in volume):
            name = volume["persistentVolumeClaim"]["claimName"]
            folder = self._admin.call("GET", "persistentvolumeclaims", pod["metadata"]["namespace"], name)
            mounts = pod["spec"]["containers"][0]["volumeMounts"]
            [path] = [Path(mount["mountPath"]) for mount in mounts if mount["name"] == volume["name"]]
            source = folder["metadata"]["annotations"]["folder"]
            yield f"mount -t tmpfs none {path.parent} && mkdir {path} && mount --bind {source} {path}"

    def _start(self, pod):
        containers = [*pod["spec"].get("initContainers", ()), pod["spec"]["containers"][0]]
        command = " && ".join([*self._mounts(pod), *(self._command(pod, container) for container in containers)])
        name, number = pod["metadata"]["name"], next(_numbers)
        address = f"10.200.{number // 250}.{number % 250 + 2}"
        with (self._logs / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                [
                    *("unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"),
                    *("bash", "-c", _SANDBOX.format(name=name[-60:].lstrip("-"), address=address, command=command)),
                ],
                env=_environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        process.stdout.readline()
        peer = ["type", "veth", "peer", "name", "eth0", "netns", str(process.pid)]
        subprocess.run(["ip", "link", "add", f"pod{number}", "up", "master", "pods", *peer], check=True)
        self._sandboxes[pod["metadata"]["uid"]] = process, address

    def _write_hosts(self, pods):
        lines = [self._own_hosts]
        services = self._admin.list("services")
        for pod in pods:
            metadata = pod["metadata"]
            if sandbox := self._sandboxes.get(metadata["uid"]):
                names = [metadata["name"][-60:].lstrip("-")]
                for service in services:
                    if service["spec"].get("selector", {"": ""}).items() <= metadata["labels"].items():
                        short = f"{service['metadata']['name']}.{metadata['namespace']}.svc"
                        names += [short, f"{short}.cluster.local"]
                lines.append(" ".join([sandbox[1], *names]))
        # In place and at one length, since it is a mount and is read all the while.
        with Path("/etc/hosts").open("r+") as hosts:
            hosts.write("\n".join(lines).ljust(4000, "\n"))

    def _status(self, pod):
        container = pod["spec"]["containers"][0]
        state, phase, ready, addresses = {"running": {}}, "Running", False, {}
        if container["image"] not in _IMAGES:
            waiting = {"reason": "ImagePullBackOff", "message": f'Back-off pulling image "{container["image"]}"'}
            state, phase = {"waiting": waiting}, "Pending"
        else:
            process, address = self._sandboxes[pod["metadata"]["uid"]]
            addresses = {"podIP": address, "podIPs": [{"ip": address}]}
            if process.poll() is not None:
                state, phase = {"terminated": {"exitCode": process.returncode, "reason": "Error"}}, "Failed"
            ready = phase == "Running" and _listens(address, AGENT_PORT)
        names = {"name": container["name"], "image": container["image"], "imageID": ""}
        return {
            "phase": phase,
            **addresses,
            "conditions": [{"type": "PodScheduled", "status": "True"}, {"type": "Ready", "status": str(ready)}],
            "containerStatuses": [{**names, "ready": ready, "restartCount": 0, "state": state}],
        }

    def _advance(self, pod):
        """Its status, after starting what is due."""
        uid = pod["metadata"]["uid"]
        if "ray.io/cluster" not in pod["metadata"].get("labels", {}) and "command" in pod["spec"]["containers"][0]:
            if uid not in self._batch_pods:
                self._batch_pods[uid] = BatchPod(pod, self._logs, _IMAGES, self._command, _environment())
            return self._batch_pods[uid].advance()
        if uid not in self._sandboxes and pod["spec"]["containers"][0]["image"] in _IMAGES:
            self._start(pod)
            self._write_hosts(self._pods())
            self._sandboxes[uid][0].stdin.close()  # Lets it go on, now that it has a network and a name.
        return self._status(pod)

    def _pods(self):
        return [pod for pod in self._admin.list("pods") if pod["spec"].get("nodeName") == NAME]

    def _stop(self, uid):
        if uid in self._batch_pods:
            self._batch_pods.pop(uid).stop()
            return
        process, _ = self._sandboxes.pop(uid)
        process.kill()
        process.wait()
        process.stdout.close()

    def step(self):
        pods = self._pods()
        wanted = {pod["metadata"]["uid"]: pod for pod in pods if "deletionTimestamp" not in pod["metadata"]}
        for uid in {*self._sandboxes, *self._batch_pods} - set(wanted):
            self._stop(uid)
        for pod in pods:
            uid = pod["metadata"]["uid"]
            if uid not in wanted:
                self._admin.on("DELETE", "pods", pod, params={"gracePeriodSeconds": 0})
                continue
            if (status := self._advance(pod)) != self._reported.get(uid):
                self._admin.patch("pods", pod, {"status": status}, "status")
                self._reported[uid] = status

    def close(self):
        for uid in [*self._sandboxes, *self._batch_pods]:
            self._stop(uid)
        self._serving.close()
