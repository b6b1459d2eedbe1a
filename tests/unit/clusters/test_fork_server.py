import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from corpusmill.clusters.local.forks import SOCKET_VARIABLE
from corpusmill.clusters.processes import is_alive
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a fork server")

SCRIPT = """
from corpusmill.clusters.local.forks import continue_in_a_fork
continue_in_a_fork()
import json, numpy.random, os, random, signal, subprocess, sys
signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
facts = {"pid": os.getpid(), "parent": os.getppid(), "arguments": sys.argv[1:], "folder": os.getcwd()}
facts |= {"variables": [os.getenv("OURS"), os.getenv("THE_SERVERS")], "drawn": [random.random(), numpy.random.rand()]}
facts["child"] = subprocess.Popen(["sleep", "300"], stdout=subprocess.DEVNULL).pid if "parent" in sys.argv else None
print(json.dumps(facts | {"open": len(os.listdir("/proc/self/fd"))}), flush=True)
sys.exit(int(input()))
"""


def accepts(path):
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(path) == 0


@pytest.fixture
def server(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setenv(SOCKET_VARIABLE, f"{folder}/socket")
        command = [sys.executable, "-m", "corpusmill.clusters.local.fork_server", "numpy.random"]
        with subprocess.Popen(command, env=os.environ | {"THE_SERVERS": "1"}) as process:
            # This is also a client that goes away without a request.
            until(lambda: accepts(f"{folder}/socket"), 60)
            yield process
            process.kill()


@pytest.fixture
def start(server, tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    with ExitStack() as stack:

        def start(*arguments):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            command, variables = [sys.executable, script, *arguments], os.environ | {"OURS": "é"}
            client = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=variables, **pipes))
            return client, json.loads(client.stdout.readline())

        yield start


def has_ended(pid):
    try:
        return not is_alive(psutil.Process(pid))
    except psutil.NoSuchProcess:
        return True


def catches_sigterm(pid):
    caught = Path(f"/proc/{pid}/status").read_text().partition("SigCgt:")[2].split()[0]
    return int(caught, 16) >> signal.SIGTERM - 1 & 1


def test_a_fork_is_its_clients_process_and_shares_nothing_with_another(server, start, tmp_path):
    (first, one), (second, two) = start("a b", "x" * 100_000), start()
    assert one["parent"] == two["parent"] == server.pid
    assert (one["arguments"], one["variables"], Path(one["folder"])) == (["a b", "x" * 100_000], ["é", None], tmp_path)
    assert not set(one["drawn"]) & set(two["drawn"])
    assert one["open"] == two["open"] == 4
    first.communicate("3\n")
    second.communicate("0\n")
    assert (first.returncode, second.returncode) == (3, 0)


def test_a_client_and_its_fork_end_together(start):
    client, _ = start()
    until(lambda: catches_sigterm(client.pid), 60)
    client.terminate()
    assert client.wait() == 7

    client, facts = start()
    client.kill()
    until(lambda: has_ended(facts["pid"]), 60)

    client, facts = start("parent")
    os.kill(facts["pid"], signal.SIGKILL)
    assert client.wait() == -signal.SIGKILL
    until(lambda: has_ended(facts["child"]), 60)


def test_a_server_without_room_for_a_client_lets_it_run_and_keeps_its_forks(server, start):
    earlier, _ = start()
    process = psutil.Process(server.pid)
    process.rlimit(psutil.RLIMIT_NOFILE, (process.num_fds() + 1,) * 2)
    later, facts = start()
    assert facts["pid"] == later.pid
    for client in (earlier, later):
        client.communicate("0\n")
        assert client.returncode == 0


def test_forks_end_with_their_server_and_later_clients_do_without_it(server, start):
    client, facts = start()
    server.kill()
    assert client.wait() == -signal.SIGKILL
    until(lambda: has_ended(facts["pid"]), 60)

    client, facts = start()
    client.communicate("0\n")
    assert (facts["pid"], client.returncode) == (client.pid, 0)
