"""Under a real scheduler and triggerer that are set up as in a pod, and so reach Ray through its Service."""

import base64
import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

import corpusmill
from corpusmill.clusters.kubernetes.annotations import Owner, users_of
from corpusmill.clusters.kubernetes.ray_cluster import ray_cluster
from corpusmill.recipe.cluster_kinds import parse_cluster
from tests.cluster.support.curation import WORDS, recipe
from tests.cluster.support.settings import CLUSTER, KUBERNETES_MODULES, NAMESPACE, RAYLESS, UNPULLABLE
from tests.support.data import ARTICLES, SAMPLE, Dataset, write_jsonl
from tests.support.gate import Gate
from tests.support.live_airflow import live_airflow, started
from tests.support.many_files import write_many_files
from tests.support.waiting import until

STORAGE_SECRET = "not-for-the-users-container"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("data") / "a b; touch hit $(touch hit) {{ ds }} 'q\""


@pytest.fixture(scope="module")
def airflow(plane, folder, tmp_path_factory):
    account = Path("/run/secrets/kubernetes.io/serviceaccount")
    account.mkdir(parents=True)
    (account / "token").write_text(plane.token)
    shutil.copy(plane.certificate, account / "ca.crt")
    with live_airflow(
        tmp_path_factory.mktemp("airflow"),
        dags=Path(__file__).parent / "dags",
        preload=KUBERNETES_MODULES,
        examples=["gang_scheduled_job.py"],
        KUBERNETES_SERVICE_HOST="127.0.0.1",
        KUBERNETES_SERVICE_PORT=str(plane.port),
        AIRFLOW_CONN_KUBERNETES_DEFAULT=json.dumps({"conn_type": "kubernetes", "extra": {"in_cluster": True}}),
        AIRFLOW_CONN_STORE=json.dumps({"conn_type": "aws", "login": "key", "password": STORAGE_SECRET}),
        CURATION_FOLDER=str(folder),
        EXAMPLE_IMAGE=CLUSTER["image"],
        EXAMPLE_QUEUE="narrow",
        AIRFLOW__CORPUSMILL__DEPLOYMENT="tests",
        AIRFLOW__CORPUSMILL__ADHOC_CLUSTER=json.dumps(RAYLESS),
    ) as airflow:
        yield airflow


def says(run, words, try_number=1):
    until(lambda: run.task("job")["try_number"] >= try_number and words in run.log("job", try_number))


def stage_pods(admin):
    return [pod["metadata"]["uid"] for pod in admin.list("pods") if "dag_id" in pod["metadata"]["labels"]]


def somebody_elses(admin, name, owner=None, **annotations):
    cluster = ray_cluster(name, parse_cluster(UNPULLABLE), owner or Owner())
    cluster["metadata"] |= {"namespace": NAMESPACE, "annotations": cluster["metadata"]["annotations"] | annotations}
    cluster["spec"]["suspend"] = True
    return admin.create("rayclusters", cluster)


@pytest.mark.thorough
def test_two_groups_share_a_cluster_and_pods_give_the_data_set_of_a_local_run(airflow, admin, folder, tmp_path):
    mirror = [json.loads(line) for line in (SAMPLE / "2-mirror.jsonl").read_text().splitlines() if line.endswith("}")]
    write_jsonl(folder / "in" / "a.jsonl", [*(text for id, text in ARTICLES.items() if id.startswith("en")), *mirror])
    gate = Gate(folder / "gate")
    run = airflow.trigger("two_groups")
    until(lambda: gate.starts or run.state == "failed")
    [cluster] = admin.list("rayclusters")
    [pod] = [pod for pod in admin.list("pods") if pod["metadata"]["name"].startswith("cm-size-")]
    assert [owner["uid"] for owner in pod["metadata"]["ownerReferences"]] == [cluster["metadata"]["uid"]]
    assert "outer.good.container_size[0]#1" in users_of(cluster)
    secrets = [base64.b64decode(s["data"].get("auth_token", "")) for s in admin.list("secrets", NAMESPACE)]

    until(lambda: run.task("bad.delete_cluster")["state"] == "success")
    assert [left["metadata"]["uid"] for left in admin.list("rayclusters")] == [cluster["metadata"]["uid"]]
    until(lambda: stage_pods(admin) == [pod["metadata"]["uid"]])
    until(lambda: "Running the command" in run.tab())
    for name, tries, cause in [
        ("crash", 2, "Its command ended with code 3"),
        ("typo", 2, "Image for container &#39;command&#39; cannot be pulled"),
        ("mute", 1, "it wrote no "),
    ]:
        assert re.search(f"The container {name} failed[^<]*{cause}", run.tab())
        assert run.task(f"bad.container_{name}")["try_number"] == tries
    assert "last words" in run.log("bad.container_crash", 2, 0) and "last words" not in run.tab()
    gate.open()
    assert (run.ended(), run.task("outer.good.published")["state"]) == ("failed", "success")
    assert f"-head-svc.{NAMESPACE}.svc:8265" in run.log("outer.good.plan")

    corpusmill.run(recipe(folder) | {"output": tmp_path / "local"}, workers=1)
    on_kubernetes, local = Dataset(folder / "out"), Dataset(tmp_path / "local")
    assert (on_kubernetes.path.name, on_kubernetes.content()) == (local.path.name, local.content())
    assert {row["told"] for row in on_kubernetes.documents.values()} == {f"{WORDS} {WORDS}"}
    assert on_kubernetes.report["recipe"]["input"] == [str(folder / "in")]
    stored = b"".join(file.read_bytes() for file in airflow.home.rglob("*") if file.suffix in (".log", ".db"))
    request = pod["spec"]["containers"][0]["command"][-1]
    assert request not in (log := run.log("outer.good.container_size", 1, 0)) and re.search(r'"documents": [1-9]', log)
    assert not [secret for secret in (*secrets, STORAGE_SECRET.encode()) if secret and secret in stored]


@pytest.mark.thorough
def test_the_adhoc_dag_runs_on_its_own_cluster(airflow, folder):
    file = write_jsonl(folder / "adhoc.jsonl", [ARTICLES["en-1"]])
    run = airflow.trigger("corpusmill_adhoc", input=str(file), output=str(folder / "adhoc"))
    assert (run.ended(), len(Dataset(folder / "adhoc").documents)) == ("success", 1)
    assert f"-head-svc.{NAMESPACE}.svc:8265" in run.log("plan")


@pytest.mark.thorough
def test_a_pod_outlives_its_tasks_process_and_goes_with_its_task(airflow, admin, folder):
    write_many_files(folder / "blocking" / "in")
    gate = Gate(folder / "blocking" / "gate")
    run = airflow.trigger("blocking_pod")
    until(lambda: gate.starts)
    first = stage_pods(admin)
    os.kill(run.task("container_size")["pid"], signal.SIGKILL)
    until(lambda: run.task("container_size")["try_number"] == 2 and "Attaching" in run.log("container_size", 2, 0))
    assert (stage_pods(admin), len(gate.starts)) == (first, 1)
    run.mark("container_size/0", "failed")
    until(lambda: not gate.running)
    assert run.ended() == "failed"
    until(lambda: not admin.list("rayclusters"))

    gate.open()
    run.clear("container_size", only_failed=True)
    run.reaches("container_size", "success")
    until(lambda: not admin.list("rayclusters"))
    assert len(gate.starts) == 2

    again = airflow.trigger("blocking_pod")
    assert (again.ended(), len(gate.starts)) == ("success", 2)
    assert '"documents": 0, "reused": true' in (log := again.log("container_size", 1, 0))
    assert "Created the pod" not in log


@pytest.mark.thorough
def test_the_example_gang_waits_for_the_run_before_it_in_a_queue_with_room_for_one(airflow, gate):
    first = started(airflow, "narrow", gate)
    example = airflow.trigger("gang_scheduled_job")
    says(example, "is Pending in the queue narrow: queue resource quota insufficient")
    assert "Submitted" not in example.log("job")
    gate.open()
    assert (first.ended(), example.ended()) == ("success", "success")
    assert "2 ranks on 2 nodes" in example.log("job")


@pytest.mark.thorough
def test_a_retry_attaches_after_a_dead_worker_and_submits_again_after_a_lost_head(airflow, admin, gate):
    run = started(airflow, "retrying", gate)
    os.kill(run.task("job")["pid"], signal.SIGKILL)
    says(run, "Attaching", 2)
    assert len(gate.starts) == 1
    [head] = [pod for pod in admin.list("pods") if pod["metadata"]["labels"]["ray.io/node-type"] == "head"]
    admin.on("DELETE", "pods", head)
    until(lambda: not gate.running)
    gate.open()
    assert (run.ended(), len(gate.starts)) == ("success", 2)
    assert "Ray's head has been lost" in run.log("job", 2)


@pytest.mark.thorough
def test_two_deferred_tasks_outlive_the_triggerer_and_stop_when_marked_failed(airflow, admin, tmp_path):
    gates = [Gate(tmp_path / name) for name in "ab"]
    runs = [airflow.trigger("deferred", gate=str(gate.folder)) for gate in gates]
    for run in runs:
        says(run, "gate: waiting")
    assert len({secret["data"]["auth_token"] for secret in admin.list("secrets", NAMESPACE)}) == 2
    airflow.restart()
    gates[0].open()
    assert runs[0].ended() == "success"
    log = runs[0].log("job")
    assert (log.count("gate: waiting"), log.count("gate: open"), str(gates[1].folder) in log) == (1, 1, False)
    assert [len(gate.starts) for gate in gates] == [1, len(gates[1].running)]
    runs[1].mark("job", "failed")
    assert (runs[1].ended(), until(lambda: not gates[1].running)) == ("failed", True)


@pytest.mark.thorough
def test_a_failed_job_is_red_and_gets_a_cluster_again_when_cleared(airflow, admin, gate):
    gate.open(3)
    run = airflow.trigger("deferred", gate=str(gate.folder))
    assert run.ended() == "failed"
    assert re.search(r"(?s)gate: open.*ended FAILED.*exit code 3", run.log("job"))
    until(lambda: (gate.folder / "called back").exists() and not admin.list("rayclusters"))
    gate.open(0)
    run.clear("job", only_failed=True)
    assert (run.ended(), len(gate.starts), run.task("delete")["try_number"]) == ("success", 2, 1)


@pytest.mark.parametrize(
    ("dag_id", "words"),
    [
        ("wrong_image", "startup_timeout of 8 s. 2 pods: ImagePullBackOff"),
        pytest.param("slow_job", "its run_timeout of 10 s", marks=pytest.mark.thorough),
    ],
)
def test_a_deadline_holds_while_deferred_and_is_not_retried(airflow, gate, dag_id, words):
    run = airflow.trigger(dag_id, gate=str(gate.folder))
    assert (run.ended(), run.task("job")["try_number"]) == ("failed", 1)
    assert words in run.log("job")


def test_the_callback_deletes_the_cluster_when_teardown_is_skipped(airflow, admin, gate):
    run = airflow.trigger("run_timeout", gate=str(gate.folder))
    until(lambda: admin.list("rayclusters"))
    assert (run.ended(), run.task("delete")["state"]) == ("failed", "skipped")
    until(lambda: not admin.list("rayclusters"))


def test_a_set_up_that_fails_halfway_leaves_nothing(airflow, admin, plane, gate):
    plane.kubectl("create", "quota", "none", "--namespace=team-b", "--hard=count/podgroups.scheduling.volcano.sh=0")
    run = airflow.trigger("bad_set_up", gate=str(gate.folder))
    assert run.ended() == "failed"
    assert re.search("podgroups.*is forbidden", run.log("create"))
    until(lambda: not admin.list("rayclusters"))


def test_the_reaper_spares_a_live_run_which_cleans_up_when_marked_failed(airflow, admin, gate):
    live = airflow.trigger("waiting", gate=str(gate.folder))
    says(live, "ImagePullBackOff")
    somebody_elses(admin, "dead", Owner("tests", "waiting", "lost"), **{"corpusmill/expires-at": "2020-01-01T00:00Z"})
    until(lambda: airflow.trigger("corpusmill_reaper").ended() == "success" and len(admin.list("rayclusters")) < 2)
    assert [Owner.of(cluster).run_id for cluster in admin.list("rayclusters")] == [live.id]
    live.mark_run("failed")
    assert live.ended() == "failed"
    until(lambda: not admin.list("rayclusters"))


def test_the_reaper_frees_the_queue_of_a_paused_dag(airflow, admin, gate):
    run = airflow.trigger("paused", gate=str(gate.folder))
    until(lambda: admin.list("rayclusters"))
    airflow.call("PATCH", "/dags/paused", json={"is_paused": True})
    until(lambda: airflow.trigger("corpusmill_reaper").ended() == "success" and not admin.list("rayclusters"))
    assert run.state == "running"


def test_the_pod_group_operators_gang_schedule_somebody_elses_cluster(airflow, admin):
    theirs = somebody_elses(admin, "theirs")
    assert airflow.trigger("pod_group").ended() == "success"
    [group] = admin.list("podgroups")
    assert (group["spec"]["minMember"], group["metadata"]["ownerReferences"][0]["name"]) == (2, "theirs")
    assert [(pod["spec"]["schedulerName"], pod["spec"]["nodeName"]) for pod in admin.list("pods")] == [
        ("volcano", "node")
    ] * 2
    admin.patch("rayclusters", theirs, {"spec": {"suspend": True}})
    assert airflow.trigger("no_pod_group").ended() == "success"
    until(lambda: not admin.list("podgroups"))
    admin.on("DELETE", "rayclusters", theirs)
