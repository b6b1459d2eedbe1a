import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from corpusmill.clusters.base import ClusterDiedError, ClusterGoneError
from corpusmill.clusters.jobs_api import JobsClient
from corpusmill.clusters.kinds import cluster_for
from corpusmill.clusters.local.state import State
from corpusmill.clusters.watch import follow, wait_until_ready
from corpusmill.engine.direct import run_direct
from corpusmill.engine.protocol import parse_result
from corpusmill.recipe.cluster import LocalSettings
from tests.support.commands import BIN
from tests.support.data import need, write_jsonl
from tests.support.waiting import processes_in, until

LOOK_AT_A_WORKER = """
import os, ray, sys
@ray.remote
def look():
    import numpy, threadpoolctl
    threads = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    return "numba" in sys.modules, os.getenv("OWN"), any("clusters/local" in one for one in sys.path), threads
print(ray.get(look.remote()))
"""


def start(name, owner_pid=None, **settings):
    cluster = cluster_for(LocalSettings(**settings), name, owner_pid=owner_pid)
    cluster.acquire("first")
    return cluster


def test_two_at_once_each_with_its_own_token_and_users(state):
    one, two = start("one", os.getpid()), start("two", os.getpid())
    for cluster in (one, two):
        wait_until_ready(cluster)
        assert httpx.get(f"{cluster.jobs().address}/api/jobs/", trust_env=False).status_code == 401
        cluster.jobs().submit("job", f"echo from {cluster.name}")
    for cluster in (one, two):
        until(lambda cluster=cluster: cluster.jobs().status("job").ended)
        assert f"\nfrom {cluster.name}" in cluster.jobs().log("job")

    one.acquire("second")
    one.release("first")
    assert one.waiting_for() is None
    one.release("second")
    with pytest.raises(ClusterGoneError):
        one.jobs()
    assert two.jobs().status("job").succeeded
    two.delete()
    two.delete()
    assert list(state.iterdir()) == []


@pytest.mark.thorough
def test_workers_are_forks_unless_a_job_has_an_environment_of_its_own(state):
    wait_until_ready(cluster := start("forks", os.getpid()))
    command = shlex.join(["python", "-c", LOOK_AT_A_WORKER])
    cluster.jobs().submit("plain", command)
    cluster.jobs().submit("own", command, runtime_env={"env_vars": {"OWN": "yes"}})
    for job, seen in {"plain": "(True, None, False, {1})", "own": "(False, 'yes', False, {1})"}.items():
        assert follow(cluster, job, print).succeeded
        assert seen in cluster.jobs().log(job)
    cluster.delete()


@pytest.mark.thorough
def test_it_ends_when_its_lease_lapses(state):
    wait_until_ready(start("forgotten", lease=8))
    assert processes_in(state)
    until(lambda: not processes_in(state))


def test_every_socket_of_a_whole_run_is_on_loopback(state, tmp_path):
    can_isolate = subprocess.run(["unshare", "-rn", "true"]).returncode == 0
    need(can_isolate and shutil.which("strace") and shutil.which("ip"), "needs strace, ip and a network namespace")
    (tmp_path / "recipe.yaml").write_text("{input: a.jsonl, output: out, tokenize: false, cluster: {always_ray: true}}")
    (tmp_path / "a.jsonl").write_text('{"text": "Write to ann@example.org about the harbour and its lighthouse."}')
    # The namespace has an address that is not loopback for Ray to find, and no route out.
    script = 'ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec "$@"'
    trace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,bind,sendto,sendmsg", "-o", "trace"]
    run = [BIN / "corpusmill", "run", "--direct", "recipe.yaml"]
    subprocess.run(["unshare", "-rn", "sh", "-c", script, "sh", *trace, *run], cwd=tmp_path, check=True, timeout=600)
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', (tmp_path / "trace").read_text()))
    assert "127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_it_ends_with_an_owner_that_is_killed(state):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as owner:
        wait_until_ready(start("orphan", owner.pid))
        owner.kill()
    until(lambda: not processes_in(state))
    assert list(state.iterdir()) == []


@pytest.fixture
def when_the_agent_starts(tmp_path, monkeypatch):
    def run(code):
        is_agent = 'any(word.endswith("dashboard/agent.py") for word in sys.orig_argv[:3])'
        (tmp_path / "sitecustomize.py").write_text(f"import os, sys, time\nif {is_agent}:\n    {code}\n")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    return run


@pytest.mark.thorough
def test_it_outwaits_a_slow_agent_and_is_ready_only_when_a_job_can_run(state, when_the_agent_starts):
    when_the_agent_starts("time.sleep(17)")  # Left to itself, the raylet aborts after 15 seconds.
    wait_until_ready(cluster := start("slow", os.getpid()))
    impatient = JobsClient(**json.loads(State.of("slow").endpoint.read_text()), tries=1)
    assert [job["status"] for job in impatient._request("GET", "/api/jobs/").json()] == ["SUCCEEDED"]
    impatient.submit("job", "true")
    assert follow(cluster, "job", print).succeeded
    cluster.delete()
    assert list(state.iterdir()) == []


@pytest.mark.thorough
def test_one_that_never_starts_is_tried_three_times_and_its_log_outlives_it(state, when_the_agent_starts):
    when_the_agent_starts("print('No room for an agent', flush=True); os._exit(1)")
    cluster, reasons = start("doomed", os.getpid()), []
    with pytest.raises(ClusterDiedError, match="did not start in 3 attempts") as raised:
        wait_until_ready(cluster, reasons.append)
    cluster.delete()
    log = Path(str(raised.value).partition("Its log is ")[2])
    assert reasons[-1] == f"starting. Ray died, and is started again. Its log is {log}"
    assert log.read_text().count("Ray died, because its raylet ended") == 3


@pytest.mark.thorough
def test_a_run_whose_ray_dies_starts_another_and_resumes(state, mill):
    write_jsonl(mill.input / "a.jsonl", ["The harbour has a lighthouse."])
    lines, killed = [], []

    def on_line(line):
        lines.append(line)
        if line == "corpusmill ingest: started" and not killed:
            killed.extend(process for process in processes_in(state) if process.name() == "raylet")
            killed[0].kill()

    result = run_direct(mill.recipe(cluster={"always_ray": True}), on_line)
    [log] = state.iterdir()
    assert any(line.endswith(f"Ray died, and is started again. Its log is {log}") for line in lines)
    assert "because its raylet ended" in log.read_text()
    plans = [found["reused"] for found in map(parse_result, lines) if found and found["stage"] == "plan"]
    assert (result["documents"]["kept"], plans) == (1, [False, True])
