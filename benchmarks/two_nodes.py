"""A Ray cluster of two one-core nodes. Only for use inside `isolation`, which also ends them."""

import json
import os
import secrets
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import psutil
from tenacity import retry, stop_after_delay, wait_fixed

from corpusmill.clusters.local.launch import agent_port_flags, prepare_head

_HOSTS = ("10.201.0.1", "10.201.0.2")
ADDRESS = "http://127.0.0.1:8265"
CLUSTER = {"kind": "existing", "address": ADDRESS, "python": sys.executable}


class TwoNodes:
    def __init__(self, folder: Path) -> None:
        if Path("/proc/net/route").read_text().splitlines()[1:]:
            sys.exit("This has a route out. Run it through the benchmarks.")
        os.environ["RAY_AUTH_TOKEN"] = token = secrets.token_hex(32)
        self._environment = prepare_head(folder, token, 1)[1] | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
        # Here a node can really be lost, and Ray has to notice that in its usual time.
        del self._environment["RAY_health_check_failure_threshold"]
        # So that a job's workers do not displace the idle ones of another driver.
        self._environment["RAY_num_workers_soft_limit"] = "4"
        headers = {"Authorization": f"Bearer {token}"}
        self._http = httpx.Client(base_url=ADDRESS, headers=headers, trust_env=False, timeout=60)
        subprocess.run(["mount", "-t", "tmpfs", "none", "/run"], check=True)
        for host in _HOSTS:
            subprocess.run(["ip", "address", "add", host, "dev", "lo"], check=True)
        self._start(_HOSTS[0], "--head", "--port=6379", "--no-monitor", "--temp-dir=/run/ray")
        self._wait_for(1, ever=1)
        self._nodes_ever = 1
        self.start_second_node()

    @property
    def drivers_environment(self) -> dict[str, str]:
        return self._environment | {"RAY_ADDRESS": f"{_HOSTS[0]}:6379"}

    def _start(self, host: str, *role: str) -> psutil.Popen:
        ports = [*agent_port_flags(), "--min-worker-port=0", "--max-worker-port=0"]
        node = [f"--node-ip-address={host}", "--num-cpus=1", "--object-store-memory=200000000", *ports]
        node.append("--include-log-monitor=false")  # Our jobs do not take their workers' output.
        start = [sys.executable, "-m", "corpusmill.clusters.local.head", "start", "--block", "--disable-usage-stats"]
        return psutil.Popen([*start, *role, *node], env=self._environment)

    def state(self, kind: str) -> list[dict[str, Any]]:
        return list(self._http.get(f"/api/v0/{kind}", params={"limit": 10_000}).json()["data"]["result"]["result"])

    @retry(stop=stop_after_delay(600), wait=wait_fixed(0.5), reraise=True)
    def _wait_for(self, alive: int, ever: int) -> None:
        states = [node["state"] for node in self.state("nodes")]
        if (states.count("ALIVE"), len(states)) != (alive, ever):
            raise RuntimeError(f"The nodes are {states}")

    def start_second_node(self) -> None:
        self._second = self._start(_HOSTS[1], f"--address={_HOSTS[0]}:6379")
        self._nodes_ever += 1
        self._wait_for(2, ever=self._nodes_ever)

    def second_nodes_processes(self) -> list[psutil.Process]:
        return [self._second, *self._second.children(recursive=True)]

    def kill_second_node(self) -> None:
        for process in self.second_nodes_processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._second.wait()


def main(folder: str, *command: str) -> int:
    """Runs a command beside the cluster, and writes down how many tasks each node ran."""
    nodes = TwoNodes(Path(folder))
    code = subprocess.run(command, check=False).returncode
    tasks = nodes.state("tasks")
    by_node = Counter(task["node_id"] for task in tasks if task["type"] == "NORMAL_TASK" and task["node_id"])
    Path(folder, "tasks.json").write_text(json.dumps(sorted(by_node.values())))
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
