import os
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tests.cluster.support.admin import reconciling
from tests.cluster.support.control_plane import ControlPlane, program
from tests.cluster.support.kuberay import KubeRay
from tests.cluster.support.node import Node
from tests.cluster.support.settings import NAMESPACE
from tests.cluster.support.volcano import Volcano
from tests.support.data import ROOT, need, outside_data
from tests.support.waiting import until

VALUES = ROOT / "helm-values"


def _start_controllers(plane, stack):
    if operator := os.environ.get("CORPUSMILL_TEST_KUBERAY"):
        plugin = os.environ.get("CORPUSMILL_TEST_KUBERAY_PLUGIN", "")
        quiet = ("--enable-leader-election=false", "--metrics-addr=0", "--health-probe-bind-address=0")
        plane.spawn(operator, "--kubeconfig=admin", f"--batch-scheduler={plugin}", *quiet)
    else:
        stack.enter_context(reconciling(KubeRay(plane.admin).step))
    if scheduler := os.environ.get("CORPUSMILL_TEST_VOLCANO"):
        shipped = yaml.safe_load((VALUES / "volcano.yaml").read_text())["custom"]["scheduler_config_override"]
        (plane.folder / "volcano").mkdir()
        (plane.folder / "volcano" / "scheduler.conf").write_text(shipped)
        quiet = ("--leader-elect=false", "--cache-dumper=false")
        plane.spawn(scheduler, "--kubeconfig=admin", "--scheduler-conf=volcano/scheduler.conf", *quiet)
    else:
        stack.enter_context(reconciling(Volcano(plane.admin).step))


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    need(os.environ.get("CORPUSMILL_TEST_ISOLATED"), "needs a network namespace of its own: use `make test-cluster`")
    need(program("kube-apiserver"), "needs a control plane: `make control-plane` installs one")
    definitions = [
        outside_data(f"crds/{name}.yaml")
        for name in ("ray.io_rayclusters", "scheduling.volcano.sh_podgroups", "scheduling.volcano.sh_queues")
    ]
    more = filter(None, os.environ.get("CORPUSMILL_TEST_CRDS", "").split(os.pathsep))
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane, ExitStack() as stack:
        plane.start([*definitions, *map(Path, more)])
        plane.kubectl("apply", "--validate=strict", "-f", VALUES / "rbac.yaml", "-f", VALUES / "queues.yaml")
        for name, spec in {"narrow": {"capability": {"cpu": "3", "memory": "64Gi"}}, "closed": {}}.items():
            queue = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": name}}
            plane.admin.create("queues", {**queue, "spec": spec})
        # Volcano's own controller manager would set these.
        for queue in plane.admin.list("queues"):
            state = "Closed" if queue["metadata"]["name"] == "closed" else "Open"
            plane.admin.patch("queues", queue, {"status": {"state": state}}, "status")
        until(lambda: plane.admin.list("serviceaccounts", NAMESPACE))
        plane.token = plane.kubectl("create", "token", "corpusmill", "--namespace=airflow", "--duration=6h").strip()
        node = Node(plane.admin, plane.folder)
        stack.callback(node.close)
        stack.enter_context(reconciling(node.step))
        _start_controllers(plane, stack)
        yield plane


@pytest.fixture(autouse=True)
def admin(plane, monkeypatch):
    """The product gets the shipped ServiceAccount's token, and each test must end with no object left."""

    def left():
        kinds = ("rayclusters", "podgroups", "pods", "secrets", "services")
        return [(kind, found) for kind in kinds for found in plane.admin.list(kind, NAMESPACE)]

    monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig("corpusmill", plane.token)))
    yield plane.admin
    try:
        until(lambda: not left(), 60)
    finally:
        for kind, found in left():
            print("left behind:", kind, found["metadata"]["name"])
            if kind in ("rayclusters", "podgroups"):
                plane.admin.on("DELETE", kind, found)
