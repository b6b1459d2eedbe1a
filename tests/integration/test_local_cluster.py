import os
import re
import shutil
import subprocess
import sys

import httpx
import pytest

from corpusmill.clusters.base import ClusterGoneError
from corpusmill.clusters.kinds import cluster_for
from corpusmill.clusters.watch import wait_until_ready
from corpusmill.recipe.cluster import LocalSettings
from tests.support.commands import BIN
from tests.support.data import need
from tests.support.waiting import processes_in, until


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


def test_it_ends_when_its_lease_lapses(state):
    wait_until_ready(start("forgotten", lease=3))
    assert processes_in(state)
    until(lambda: not processes_in(state))


def test_every_socket_of_a_whole_run_is_on_loopback(state, tmp_path):
    can_isolate = subprocess.run(["unshare", "-rn", "true"]).returncode == 0
    need(can_isolate and shutil.which("strace") and shutil.which("ip"), "needs strace, ip and a network namespace")
    (tmp_path / "recipe.yaml").write_text("{input: a.jsonl, output: out, tokenize: false}")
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
