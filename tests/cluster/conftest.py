import os
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import pytest
import yaml

from corpusmill.clusters.kubernetes.annotations import Owner
from corpusmill.clusters.kubernetes.api import RAY_CLUSTERS
from corpusmill.clusters.kubernetes.cluster import KubeRayCluster
from corpusmill.recipe.cluster_kinds import parse_cluster
from tests.cluster.support.admin import reconciling
from tests.cluster.support.control_plane import ControlPlane, program
from tests.cluster.support.fluid import Fluid
from tests.cluster.support.handles import connect_to
from tests.cluster.support.kuberay import KubeRay
from tests.cluster.support.node import Node
from tests.cluster.support.settings import NAMESPACE
from tests.cluster.support.volcano import Volcano
from tests.support.data import ROOT, need, outside_data
from tests.support.waiting import until

VALUES = ROOT / "helm-values"
_OURS = ("rayclusters", "podgroups", "datasets", "dataloads", "alluxioruntimes", "juicefsruntimes")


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


@contextmanager
def _running_plane(tmp_path_factory):
    need(os.environ.get("CORPUSMILL_TEST_ISOLATED"), "needs `make test-cluster`, ip and user namespaces")
    need(program("kube-apiserver"), "needs a control plane: `make control-plane`, with micromamba")
    definitions = [outside_data("crds")]
    more = filter(None, os.environ.get("CORPUSMILL_TEST_CRDS", "").split(os.pathsep))
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane, ExitStack() as stack:
        plane.start([*definitions, *map(Path, more)])
        plane.kubectl(
            "apply",
            "--validate=strict",
            *(f"--filename={VALUES / name}.yaml" for name in ("rbac", "rbac-pool", "queues")),
        )
        for name, spec in {"narrow": {"capability": {"cpu": "3", "memory": "64Gi"}}, "closed": {}}.items():
            queue = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": name}}
            plane.admin.create("queues", {**queue, "spec": spec})
        # Volcano's own controller manager would set these.
        for queue in plane.admin.list("queues"):
            state = "Closed" if queue["metadata"]["name"] == "closed" else "Open"
            plane.admin.patch("queues", queue, {"status": {"state": state}}, "status")
        until(lambda: plane.admin.list("serviceaccounts", NAMESPACE))
        plane.token = plane.kubectl("create", "token", "corpusmill", "--namespace=airflow", "--duration=6h").strip()
        node = Node(plane.admin, plane.folder, plane.certificate)
        stack.callback(node.close)
        stack.enter_context(reconciling(node.step))
        _start_controllers(plane, stack)
        yield plane


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    with _running_plane(tmp_path_factory) as plane:
        yield plane


@pytest.fixture(scope="module")
def second_plane(tmp_path_factory):
    with _running_plane(tmp_path_factory) as plane:
        yield plane


@pytest.fixture(autouse=True)
def admin(plane, monkeypatch):
    """The product gets the shipped ServiceAccount's token."""
    monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig("corpusmill", plane.token)))
    yield plane.admin
    _is_left_empty(plane)


@pytest.fixture
def second(second_plane):
    yield second_plane
    _is_left_empty(second_plane)


@pytest.fixture
def connect(plane):
    return partial(connect_to, plane)


@pytest.fixture
def start(connect):
    started = []

    def start(settings, name="cm-test", api=None, owner=None, secrets=None):
        started.append(KubeRayCluster(name, parse_cluster(settings), api or connect(), owner or Owner()))
        started[-1].acquire("first", secrets)
        return started[-1]

    yield start
    for cluster in started:
        connect().delete(RAY_CLUSTERS, cluster.name)


@pytest.fixture
def fluid(admin, tmp_path):
    with reconciling((fluid := Fluid(admin, tmp_path / "cache")).step):
        yield fluid


def _is_left_empty(plane):
    def left():
        return [
            (kind, found)
            for kind in (*_OURS, "pods", "secrets", "services")
            for found in plane.admin.list(kind, NAMESPACE)
        ]

    try:
        until(lambda: not left(), 60)
    finally:
        for kind, found in left():
            print("left behind:", kind, found["metadata"]["name"])
            if kind in _OURS:
                plane.admin.on("DELETE", kind, found)
