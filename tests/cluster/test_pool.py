"""Placement over two real API servers."""

import json
import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import pytest

from corpusmill.clusters.base import DeadlineError
from corpusmill.clusters.http import UnreachableError
from corpusmill.clusters.kubernetes import api
from corpusmill.clusters.kubernetes.annotations import Owner, users_of
from corpusmill.clusters.pool.cluster import PoolCluster
from corpusmill.clusters.pool.ledger import LedgerInMemory
from corpusmill.clusters.pool.members import Members
from corpusmill.clusters.pool.policy import in_words
from corpusmill.errors import UserError
from corpusmill.recipe.cluster_kinds import parse_cluster
from corpusmill.recipe.pool import Member
from tests.cluster.support import node
from tests.cluster.support.admin import reconciling
from tests.cluster.support.curation import OFF, recipe
from tests.cluster.support.fluid import Fluid
from tests.cluster.support.handles import connect_to, says
from tests.cluster.support.settings import CLUSTER, KUBERNETES_MODULES, NAMESPACE, UNPULLABLE
from tests.support.data import ARTICLES, Dataset, write_jsonl
from tests.support.gate import Gate
from tests.support.inline import Mill
from tests.support.live_airflow import live_airflow
from tests.support.statsd import statsd_server
from tests.support.waiting import until

NEEDS = {
    "kind": "pool",
    "pool": "main",
    "team": "search",
    **{key: UNPULLABLE[key] for key in ("image", "head", "workers")},
}
TEAMS = {"search": {"namespace": NAMESPACE, "queue": "narrow"}, "wide": {"namespace": NAMESPACE, "queue": "team-a"}}
POOL = {
    "cheap": {"conn_id": "cheap", "cost": 1, "region": "us", "teams": TEAMS},
    "near": {"conn_id": "near", "cost": 2, "near": ["s3://eu"], "gpus": {"a100": {"pool": "cpu"}}, "teams": TEAMS},
}


class Pool:
    def __init__(self, planes):
        self.planes, self.ledger, self.listed = planes, LedgerInMemory(), POOL

    def members(self, **needs):
        members = {name: Member(**member) for name, member in self.listed.items()}
        return Members("cm-test", parse_cluster(NEEDS | needs), members, self._connect, Owner())

    def _connect(self, conn_id, namespace):
        return connect_to(self.planes[conn_id], namespace=namespace)

    def handle(self, **needs):
        """As a new process would have it."""
        return PoolCluster("cm-test", parse_cluster(NEEDS | needs), self.members(**needs), self.ledger)

    def choice(self, data=(), **needs):
        return in_words(self.members(**needs).choose(data))

    def holders(self):
        return [name for name, plane in self.planes.items() if plane.admin.list("rayclusters")]


@pytest.fixture
def pool(plane, second):
    yield (pool := Pool({"cheap": plane, "near": second}))
    pool.handle().delete()


@contextmanager
def existing(plane, plural, body):
    created = plane.admin.create(plural, body)
    try:
        yield
    finally:
        plane.admin.on("DELETE", plural, created, params={"gracePeriodSeconds": 0})


def taking_cores(plane, cores):
    container = {"name": "other", "image": "other", "resources": {"requests": {"cpu": cores}}}
    spec = {"nodeName": node.NAME, "containers": [container]}
    return existing(plane, "pods", {"metadata": {"name": "other", "namespace": "team-b"}, "spec": spec})


def gang_without_pods(plane, queue="narrow", cores="2"):
    group = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup"}
    spec = {"queue": queue, "minMember": 2, "minResources": {"cpu": cores}}
    return existing(plane, "podgroups", {**group, "metadata": {"name": "other", "namespace": "team-b"}, "spec": spec})


@contextmanager
def never_on_both(pool):
    seen, ended = [], threading.Event()

    def watch():
        while not ended.wait(0.05):
            # The new place first, so that a move between the two looks cannot pass for a fault.
            seen.append(all(pool.planes[name].admin.list("rayclusters") for name in ("near", "cheap")))

    with ThreadPoolExecutor(1) as thread:
        watching = thread.submit(watch)
        try:
            yield
        finally:
            ended.set()
        watching.result()
    assert set(seen) == {False}


def test_room_comes_first_then_nearness_then_cost(pool, caplog):
    assert pool.choice() == [
        "cheap: chosen (the gang fits now; 0% of the inputs are near; cost 1)",
        "near: lost, because it costs more (the gang fits now; 0% of the inputs are near; cost 2)",
    ]
    assert pool.choice(["s3://eu/a"])[1].startswith("cheap: lost, because it is further from the data")
    with taking_cores(pool.planes["near"], "254500m"):
        assert "near: lost, because it has less room (its nodes have no room" in pool.choice(["s3://eu/a"])[1]
    with gang_without_pods(pool.planes["near"]):
        assert "(the queue has too little cpu left" in pool.choice(["s3://eu/a"])[1]
    with taking_cores(pool.planes["cheap"], "100"), gang_without_pods(pool.planes["cheap"], "team-b", "155"):
        until(lambda: "after the 1 gangs and pods that wait" in pool.choice()[1], 20)
        with caplog.at_level(logging.INFO):
            pool.handle().acquire("first")
    assert (pool.holders(), "near: chosen" in caplog.text) == (["near"], True)


def test_what_a_cluster_lacks_rules_it_out(pool):
    gpus = {"cpu": 1, "gpus": 1, "gpu_kind": "a100"}
    assert pool.choice(workers=gpus)[1] == "cheap: passed over, because it has no GPUs of the kind a100"
    with pytest.raises(UserError, match=r"cheap: passed over, .* capability .*\nnear: .* its region is not given"):
        pool.choice(regions="us", workers={"cpu": 4})


def test_a_cluster_that_has_not_granted_the_teams_namespace_is_passed_over(pool):
    pool.listed = POOL | {"cheap": POOL["cheap"] | {"teams": {"search": {"namespace": "default", "queue": "narrow"}}}}
    assert pool.choice()[1].startswith("cheap: passed over, because of this")
    pool.handle().acquire("first")
    assert pool.holders() == ["near"]


def test_auto_workers_go_where_they_can_grow(pool):
    auto = {"replicas": "auto", "max_replicas": 3, "cpu": 2}
    with taking_cores(pool.planes["cheap"], "252"):
        assert pool.choice(team="wide", workers={"cpu": 2})[0].startswith("cheap: chosen")
        assert pool.choice(team="wide", workers=auto)[1].startswith("cheap: lost, because it has less room to grow")


def test_a_retry_returns_even_without_the_note_and_tasks_that_start_together_agree(pool):
    with never_on_both(pool):
        with ThreadPoolExecutor(2) as threads:
            handles = [pool.handle(), pool.handle(data="s3://eu/a")]
            list(threads.map(lambda handle, user: handle.acquire(user), handles, "ab"))
        [holder] = pool.holders()
        # Its own gang has filled its queue, so a new choice would be the other cluster.
        pool.handle().acquire("retry")
        pool.ledger.write("cm-test", None)
        pool.handle().acquire("later")
    assert sorted(users_of(pool.planes[holder].admin.list("rayclusters")[0])) == ["a", "b", "later", "retry"]


def test_a_task_whose_note_comes_late_follows_the_cluster_that_is_there(pool):
    write = pool.ledger.write

    def write_late(name, placement):
        pool.ledger.write = write
        pool.handle().acquire("quick")
        write(name, placement)

    pool.ledger.write = write_late
    with never_on_both(pool):
        pool.handle(data="s3://eu/a").acquire("slow")
    assert (pool.holders(), pool.ledger.read("cm-test").member) == (["cheap"], "cheap")


def test_a_refused_gang_moves_until_no_cluster_is_left(pool):
    def reject_on(name):
        admin = pool.planes[name].admin
        pod = until(lambda: admin.list("pods"))[0]
        words = f"Application {pod['metadata']['labels']['applicationId']} failed: ApplicationRejected by {name}"
        admin.tell(pod, "Pod", "Warning", "ApplicationFailed", words)

    teams = {"search": {"namespace": NAMESPACE, "queue": "root.a"}}
    pool.listed = {name: member | {"scheduler": "yunikorn", "teams": teams} for name, member in POOL.items()}
    (cluster := pool.handle()).acquire("set-up")
    reject_on("cheap")
    says(cluster, "It has moved from cheap to near. YuniKorn has rejected")
    reject_on("near")
    with pytest.raises(UserError, match="ApplicationRejected by near"):
        cluster.waiting_for()


def test_the_teardown_says_so_if_the_runs_cluster_is_no_longer_listed(pool):
    pool.handle().acquire("set-up")
    pool.listed = {"near": POOL["near"]}
    with pytest.raises(UserError, match="The run is on cheap, which the pool no longer lists"):
        pool.handle().delete()
    pool.listed = POOL


def test_a_siblings_backlog_takes_no_room_from_a_queue(pool):
    def queue(name, cpu, **spec):
        body = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": name}}
        return existing(plane, "queues", {**body, "spec": {"capability": {"cpu": cpu}, **spec}})

    plane = pool.planes["cheap"]
    pool.listed = {"cheap": POOL["cheap"] | {"teams": {"search": {"namespace": NAMESPACE, "queue": "ours"}}}}
    with (
        queue("both", "8"),
        queue("ours", "4", parent="both"),
        queue("theirs", "1", parent="both"),
        gang_without_pods(plane, "theirs", "7"),
    ):
        assert "the gang fits now" in pool.choice()[0]


def test_a_starved_gang_moves_once_there_is_room_elsewhere(pool):
    cluster = pool.handle(move_after=1)
    with never_on_both(pool), gang_without_pods(pool.planes["cheap"]):
        with gang_without_pods(pool.planes["near"]):
            cluster.acquire("set-up")
            says(cluster, "queue resource quota insufficient")
            with pytest.raises(DeadlineError, match="queue_timeout"):
                says(pool.handle(move_after=1, queue_timeout=3), "never")
            assert pool.holders() == ["cheap"]
        says(cluster, "It has moved from cheap to near")
        says(pool.handle(), "ImagePullBackOff")
    assert (pool.holders(), users_of(pool.planes["near"].admin.list("rayclusters")[0])) == (["near"], ["set-up"])
    cluster.release("set-up")
    assert pool.ledger.read("cm-test") is None


def test_a_gang_moves_before_a_queue_timeout_that_is_shorter_than_move_after(pool):
    cluster = pool.handle(queue_timeout=20)
    with gang_without_pods(pool.planes["cheap"]):
        with gang_without_pods(pool.planes["near"]):
            cluster.acquire("set-up")
        says(cluster, "It has moved from cheap to near")


def test_a_server_that_is_down_is_passed_over_unless_it_holds_the_run(pool, monkeypatch):
    monkeypatch.setattr(api, "TRIES", 2)
    held = Pool(pool.planes)
    held.handle(data="s3://eu/a").acquire("first")
    with pool.planes["near"].down():
        for attempt in (lambda: held.handle().acquire("retry"), held.handle().delete):
            with pytest.raises(UnreachableError):
                attempt()
        assert pool.planes["cheap"].admin.list("rayclusters") == []

        assert "near: passed over, because of this: Cannot reach" in pool.choice(["s3://eu/a"])[1]
        (other := pool.handle(data="s3://eu/a")).acquire("first")
        says(other, "(on cheap)")
        other.delete()
    held.handle().delete()


def test_auto_workers_grow_within_their_bounds(pool):
    cluster = pool.handle(team="wide", workers={"replicas": "auto", "max_replicas": 3, "cpu": 2})
    cluster.acquire("first")
    says(cluster, "2 pods: ImagePullBackOff")
    for gibibytes, pods in ((3, 3), (1000, 4), (1, 4)):
        cluster.grow(gibibytes << 30)
        assert pool.planes["cheap"].admin.list("rayclusters")[0]["spec"]["workerGroupSpecs"][0]["replicas"] == pods - 1
        says(cluster, f"{pods} pods: ImagePullBackOff")


@pytest.mark.thorough
def test_a_scheduled_run_moves_reads_through_its_cache_and_leaves_nothing(pool, fluid, tmp_path):
    file = write_jsonl(tmp_path / "in" / "a.jsonl", [ARTICLES["en-1"], ARTICLES["en-2"]])
    Gate(tmp_path / "gate").open()
    off = OFF | {"containers": recipe(tmp_path)["containers"]}
    expected = Mill(tmp_path / "plain").curate(input=file.parent, **off)

    def spoil_the_source():
        before = file.stat()
        file.write_bytes(b"?" * before.st_size)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    fluid.after_loading = spoil_the_source
    slow_fluid = Fluid(pool.planes["near"].admin, tmp_path / "slow")
    slow_fluid.may_finish = False
    workers = {**CLUSTER["workers"], "replicas": "auto"}
    cluster = NEEDS | {
        "image": node.RAYLESS_IMAGE,
        "workers": workers,
        "move_after": 1,
        "cache": {"fluid": {"mount": str(file.parent)}},
    }
    write_jsonl(
        tmp_path / "recipes" / "web.yaml", [{"input": str(file.parent), "output": "out", **off, "cluster": cluster}]
    )
    write_jsonl(tmp_path / "pools.yaml", [{"main": POOL | {"near": POOL["near"] | {"near": str(tmp_path)}}}])
    connections = {
        f"AIRFLOW_CONN_{name.upper()}": json.dumps(
            {"conn_type": "kubernetes", "extra": {"kube_config_path": str(plane.kubeconfig("pool", plane.token))}}
        )
        for name, plane in pool.planes.items()
    }
    (home := tmp_path / "airflow").mkdir()
    with (
        statsd_server() as (settings, metrics),
        live_airflow(
            home,
            dags=Path(__file__).parent / "pool_dags",
            recipes=tmp_path / "recipes",
            preload=KUBERNETES_MODULES,
            AIRFLOW__CORPUSMILL__POOLS_FILE=str(tmp_path / "pools.yaml"),
            **connections | settings,
        ) as airflow,
        gang_without_pods(pool.planes["near"]),
        reconciling(slow_fluid.step),
    ):
        with gang_without_pods(pool.planes["cheap"]):
            run = airflow.trigger("corpusmill_web")
            until(lambda: pool.holders() == ["near"])
        assert run.ended() == "success"
        assert "near: chosen" in (log := run.log("create_cluster"))
        assert "cheap: lost, because it is further from the data" in log
        assert "It has moved from near to cheap" in run.log("wait_for_cluster")
        assert "Created the pod" in run.log("container_size", 1, 0)
        assert "is 100.0% cached" in run.log("wait_for_cache")
        assert "GB of input, the size of the group workers is" in run.log("publish")
        assert airflow.call("GET", "/variables")["variables"] == []

        pool.handle(data="s3://eu/a", team="wide", lease=0.001).acquire("dead")
        note = json.dumps(asdict(pool.ledger.read("cm-test")))
        airflow.call("POST", "/variables", json={"key": "corpusmill.placement.cm-test", "value": note})
        assert (pool.holders(), airflow.trigger("corpusmill_reaper").ended()) == (["near"], "success")
        assert (pool.holders(), airflow.call("GET", "/variables")["variables"]) == ([], [])
        assert airflow.trigger("operators_alone").ended() == "success"

    dataset = Dataset(tmp_path / "recipes" / "out")
    assert (file.read_text()[0], dataset.content()) == ("?", expected.content())
    assert (metrics["corpusmill.ingest.documents"], metrics["corpusmill.ingest.bytes"]) == ([2], [file.stat().st_size])
    assert min(metrics["corpusmill.queue_wait"] + metrics["corpusmill.startup"]) > 1000
