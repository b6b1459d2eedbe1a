"""Direct runs in local processes."""

import json
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

import corpusmill
from corpusmill.engine import direct, on_ray, without_ray
from corpusmill.engine.protocol import parse_result
from corpusmill.errors import ClusterError, UserError
from corpusmill.store import leases
from corpusmill.store.folder import Folder
from tests.support.commands import BIN
from tests.support.data import ROOT, SAMPLE, Dataset, prose, write_jsonl
from tests.support.gate import Gate
from tests.support.waiting import processes_in, until

STAGES = """
import multiprocessing, os, pathlib, subprocess, sys, time
from corpusmill import stage

@stage(signals=["one"])
def dies(batch, times: int, notes: str):
    print("corpusmill-result", batch["text"], flush=True)
    os.write(2, batch["text"][0].as_py().encode() + b"\\n")
    if len(os.listdir(notes)) < times:
        pathlib.Path(notes, str(os.getpid())).touch()
        os._exit(139)
    assert multiprocessing.get_start_method() == multiprocessing.get_all_start_methods()[0]
    return {"one": [1] * len(batch)}

@stage(signals=["one"])
def waits_for_another(batch, notes: str):
    pathlib.Path(notes, str(os.getpid())).touch()
    deadline = time.monotonic() + 120
    while len(os.listdir(notes)) < 2 and time.monotonic() < deadline:
        time.sleep(0.05)
    return {"one": [1] * len(batch)}

@stage(signals=["one"])
def starts_processes(batch, notes: str):
    subprocess.run(["cat"], timeout=60)
    subprocess.Popen(["sleep", "600"], cwd=notes, start_new_session=True)
    said = subprocess.check_output(["python3", "-c", "import os, sys; print(sys.prefix, *os.environ)"])
    pathlib.Path(notes, "said").write_bytes(said)
    return {"one": [1] * len(batch)}

if os.environ.get("HELPER_IN"):
    subprocess.Popen(["sleep", "600"], cwd=os.environ["HELPER_IN"])
"""


@pytest.fixture
def own_stage(mill, tmp_path, monkeypatch):
    """The recipe's settings for one of STAGES, and the folder in which its processes leave their ids."""
    (tmp_path / "mine.py").write_text(STAGES)
    (notes := tmp_path / "notes").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    write_jsonl(mill.input / "a.jsonl", [prose("secret")])
    return lambda name, **settings: [{"use": f"mine:{name}", "settings": {"notes": str(notes), **settings}}], notes


def test_a_small_run_starts_no_ray_and_gives_the_same_bytes(running_ray, state, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", running_ray["token"])
    cluster = {"kind": "existing", "address": running_ray["address"]}
    there = corpusmill.run({"input": SAMPLE, "max_error_rate": 0.1, "output": tmp_path / "ray", "cluster": cluster})
    monkeypatch.delattr(on_ray, "cluster_for")
    here = corpusmill.run({"input": SAMPLE, "max_error_rate": 0.1, "output": tmp_path / "here"})
    assert Dataset(tmp_path / "here").content() == Dataset(tmp_path / "ray").content()
    assert here["documents"] == there["documents"]
    assert not list((tmp_path / "here").glob(".leases/*/*"))


def test_a_large_input_goes_on_to_ray_with_its_plan_and_its_lease(running_ray, mill, monkeypatch):
    write_jsonl(mill.input / "a.jsonl", [prose(1), prose(2)])
    monkeypatch.setattr(without_ray, "MOST_INPUT_BYTES", 100)
    monkeypatch.setenv("RAY_AUTH_TOKEN", running_ray["token"])
    existing = mill.recipe(cluster={"kind": "existing", "address": running_ray["address"]}).cluster
    cluster_for, holders, lines = on_ray.cluster_for, [], []

    def the_running_ray(settings, name, owner_pid):
        holders.extend(holder == name for holder in leases.holders(Folder(str(mill.output)), "runs"))
        return cluster_for(existing, name, owner_pid=owner_pid)

    monkeypatch.setattr(on_ray, "cluster_for", the_running_ray)
    result = direct.run_direct(mill.recipe(), lines.append)
    stages = [found["stage"] for found in map(parse_result, lines) if found]
    assert stages == [stage["name"] for stage in result["stages"]] == ["plan", "ingest", "split", "filter", "publish"]
    assert (result["documents"]["kept"], holders) == (2, [True])
    assert not any(stage["reused"] for stage in result["stages"])
    assert not list(mill.output.glob(".leases/*/*"))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, True),
        ({"cluster": {"always_ray": True}}, False),
        ({"cluster": {"kind": "existing", "address": "http://127.0.0.1:1"}}, False),
        ({"containers": {"one": {"command": ["true"], "signals": "one", "gpus": 1}}}, False),
    ],
)
def test_other_clusters_and_gpus_need_ray(mill, settings, expected):
    assert without_ray.may_do_without_ray(mill.recipe(**settings)) is expected


def test_a_worker_that_dies_is_replaced_and_what_it_prints_is_not_shown(mill, own_stage):
    (stages, notes), lines = own_stage, []
    result = direct.run_direct(mill.recipe(stages=stages("dies", times=3)), lines.append)
    assert (result["documents"]["kept"], len(list(notes.iterdir()))) == (1, 3)
    assert not any(prose("secret")[:30] in line for line in lines)


def test_a_shard_that_kills_every_worker_is_named(mill, own_stage):
    with pytest.raises(ClusterError, match=r"a\.jsonl:1.* killed its worker 4 times"):
        direct.run_direct(mill.recipe(stages=own_stage[0]("dies", times=9)), lambda line: None)


def test_slow_work_on_a_small_input_gets_more_workers(mill, own_stage):
    stages, notes = own_stage
    settings = {"input": SAMPLE, "max_error_rate": 0.1, "language": True, "cluster": {"workers": 2}}
    direct.run_direct(mill.recipe(stages=stages("waits_for_another"), **settings), lambda line: None)
    assert len(list(notes.iterdir())) == 2


def test_a_stages_own_processes_get_rays_environment_and_end_with_the_run(mill, own_stage, monkeypatch):
    stages, notes = own_stage
    for name, value in {"HELPER_IN": str(notes), "AIRFLOW__CORE__FERNET_KEY": "x", "PATH": os.defpath}.items():
        monkeypatch.setenv(name, value)
    direct.run_direct(mill.recipe(stages=stages("starts_processes")), lambda line: None)
    prefix, *variables = (notes / "said").read_text().split()
    assert prefix == sys.prefix and "no_proxy" in variables and "AIRFLOW__CORE__FERNET_KEY" not in variables
    assert processes_in(notes) == []


def test_an_interrupted_run_does_not_wait_for_ever_to_release_its_leases(mill, monkeypatch):
    def interrupt(line):
        raise KeyboardInterrupt

    monkeypatch.setattr(without_ray, "_SECONDS_TO_RELEASE_LEASES", 1)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        storage = {"endpoint": f"http://127.0.0.1:{silent.getsockname()[1]}", "region": "us-east-1"}
        before = psutil.Process().children()
        with pytest.raises(KeyboardInterrupt):
            direct.run_direct(mill.recipe(output="s3://bucket/out", cluster={"storage": storage}), interrupt)
        assert psutil.Process().children() == before


def test_a_mistake_in_the_input_is_the_users(mill):
    write_jsonl(mill.input / "a.jsonl", ["x", {"text": None}])
    with pytest.raises(UserError, match="1 of 2 records are unreadable"):
        direct.run_direct(mill.recipe(), lambda line: None)


def test_the_job_refuses_a_missing_input_before_it_says_or_writes_anything(mill):
    command = [BIN / "corpusmill", "run", "--direct", "--input", mill.input / "absent", "--output", mill.output]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert ended.stderr.startswith("Error: ") and "absent" in ended.stderr
    assert not mill.output.exists()


@pytest.mark.parametrize("killed", ["command", "job"])
def test_nothing_outlives_a_process_that_is_killed(mill, tmp_path, killed):
    write_jsonl(mill.input / "a.jsonl", [prose(1)])
    gate = Gate(tmp_path / "gate")
    waiting = {"command": [sys.executable, f"{ROOT}/tests/support/gate.py", str(gate.folder)], "signals": "one"}
    (tmp_path / "recipe.yaml").write_text(json.dumps(mill.recipe(containers={"one": waiting}).to_dict()))
    command = [BIN / "corpusmill", "run", "--direct", "recipe.yaml"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        until(lambda: gate.running or run.poll() is not None)
        assert len(processes_in(tmp_path)) > 3
        [job] = psutil.Process(run.pid).children()
        (run if killed == "command" else job).send_signal(signal.SIGKILL)
        said = run.communicate()[1]
    until(lambda: not processes_in(tmp_path) and not gate.running)
    assert ("ended with code -9 before the run was done" in " ".join(said.split())) == (killed == "job")
