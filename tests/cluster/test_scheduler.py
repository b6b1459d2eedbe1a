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
from corpusmill.clusters.kubernetes.marks import Owner
from corpusmill.clusters.kubernetes.ray_cluster import ray_cluster
from corpusmill.recipe.cluster_kinds import parse_cluster
from tests.cluster.support.settings import CLUSTER, NAMESPACE, UNPULLABLE
from tests.support.data import ARTICLES, SAMPLE, Dataset, write_jsonl
from tests.support.gate import Gate
from tests.support.live_airflow import live_airflow, started
from tests.support.waiting import until


@pytest.fixture(scope="module")
def airflow(plane, tmp_path_factory):
    account = Path("/run/secrets/kubernetes.io/serviceaccount")
    account.mkdir(parents=True)
    (account / "token").write_text(plane.token)
    shutil.copy(plane.certificate, account / "ca.crt")
    with live_airflow(
        tmp_path_factory.mktemp("airflow"),
        dags=Path(__file__).parent / "dags",
        KUBERNETES_SERVICE_HOST="127.0.0.1",
        KUBERNETES_SERVICE_PORT=str(plane.port),
        AIRFLOW_CONN_KUBERNETES_DEFAULT=json.dumps({"conn_type": "kubernetes", "extra": {"in_cluster": True}}),
        AIRFLOW__CORPUSMILL__DEPLOYMENT="tests",
        AIRFLOW__CORPUSMILL__ADHOC_CLUSTER=json.dumps({**CLUSTER, "workers": {"replicas": 2, "cpu": 1}}),
    ) as airflow:
        yield airflow


def says(run, words, try_number=1):
    until(lambda: run.task("job")["try_number"] >= try_number and words in run.log("job", try_number))


def somebody_elses(admin, name, owner=None, **annotations):
    cluster = ray_cluster(name, parse_cluster(UNPULLABLE), owner or Owner())
    cluster["metadata"] |= {"namespace": NAMESPACE, "annotations": cluster["metadata"]["annotations"] | annotations}
    cluster["spec"]["suspend"] = True
    return admin.create("rayclusters", cluster)


def test_the_curation_dag_gives_the_data_set_of_a_local_run_and_paths_stay_text(airflow, admin, tmp_path):
    folder = tmp_path / "a b; touch hit $(touch hit) {{ ds }} 'q\""
    mirror = [json.loads(line) for line in (SAMPLE / "2-mirror.jsonl").read_text().splitlines() if line.endswith("}")]
    write_jsonl(folder / "in" / "a.jsonl", [*(text for id, text in ARTICLES.items() if id.startswith("en")), *mirror])
    run = airflow.trigger("corpusmill_adhoc", input=str(folder / "in"), output=str(folder / "out"))
    until(lambda: [group.get("status", {}).get("phase") for group in admin.list("podgroups")] == ["Running"], 600)
    token = until(lambda: admin.list("secrets", NAMESPACE))[0]["data"]["auth_token"]
    assert run.ended(900) == "success"
    assert f"-head-svc.{NAMESPACE}.svc:8265" in run.log("plan")

    corpusmill.run({"input": folder / "in", "output": tmp_path / "local"})
    on_kubernetes, local = Dataset(folder / "out"), Dataset(tmp_path / "local")
    assert (on_kubernetes.path.name, on_kubernetes.content()) == (local.path.name, local.content())
    assert on_kubernetes.report["recipe"]["input"] == [str(folder / "in")]
    stored = b"".join(file.read_bytes() for file in airflow.home.rglob("*") if file.suffix in (".log", ".db"))
    assert base64.b64decode(token) not in stored


def test_two_runs_in_a_queue_with_room_for_one_go_one_after_the_other(airflow, tmp_path):
    gates = [Gate(tmp_path / name) for name in "ab"]
    first = started(airflow, "narrow", gates[0])
    second = airflow.trigger("narrow", gate=str(gates[1].folder))
    gates[1].open()
    says(second, "is Pending in the queue narrow: queue resource quota insufficient")
    assert gates[1].starts == []
    gates[0].open()
    assert (first.ended(), second.ended(), len(gates[1].starts)) == ("success", "success", 1)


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
    assert "its head has been lost" in run.log("job", 2)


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


def test_a_failed_job_is_red_with_its_last_words_and_gets_a_cluster_again_when_cleared(airflow, admin, gate):
    gate.open(3)
    run = airflow.trigger("deferred", gate=str(gate.folder))
    assert run.ended() == "failed"
    assert re.search(r"ended FAILED.*exit code 3.*gate: open", run.log("job"))
    until(lambda: (gate.folder / "called back").exists() and not admin.list("rayclusters"))
    gate.open(0)
    run.clear("job", only_failed=True)
    assert (run.ended(), len(gate.starts), run.task("delete")["try_number"]) == ("success", 2, 1)


@pytest.mark.parametrize(
    ("dag_id", "words"),
    [("wrong_image", "startup_timeout of 8 s. 2 pods: ImagePullBackOff"), ("slow_job", "its run_timeout of 10 s")],
)
def test_a_deadline_holds_while_deferred_and_is_not_retried(airflow, gate, dag_id, words):
    run = airflow.trigger(dag_id, gate=str(gate.folder))
    assert (run.ended(), run.task("job")["try_number"]) == ("failed", 1)
    assert words in run.log("job")


def test_the_callback_deletes_the_cluster_when_teardown_is_skipped(airflow, admin, gate):
    run = airflow.trigger("run_timeout", gate=str(gate.folder))
    until(lambda: admin.list("rayclusters"))
    assert (run.ended(), run.task("delete")["state"]) == ("failed", "skipped")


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
