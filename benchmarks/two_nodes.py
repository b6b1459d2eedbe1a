"""Runs a command beside a Ray cluster of two one-core nodes. Only for use inside `isolation`, which also ends them."""

import json
import os
import secrets
import subprocess
import sys
from collections import Counter
from pathlib import Path

import httpx
from tenacity import retry, stop_after_delay, wait_fixed

from corpusmill.clusters.local.launch import prepare_head

_HOSTS = ("10.201.0.1", "10.201.0.2")
ADDRESS = "http://127.0.0.1:8265"


def main(folder: str, *command: str) -> int:
    if Path("/proc/net/route").read_text().splitlines()[1:]:
        sys.exit("This has a route out. Run it through the benchmarks.")
    token = secrets.token_hex(32)
    environment = prepare_head(Path(folder), token, 1)[1] | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
    roles = (["--head", "--port=6379", "--no-monitor", "--temp-dir=/run/ray"], [f"--address={_HOSTS[0]}:6379"])
    subprocess.run(["mount", "-t", "tmpfs", "none", "/run"], check=True)
    for host, role in zip(_HOSTS, roles, strict=True):
        subprocess.run(["ip", "address", "add", host, "dev", "lo"], check=True)
        ports = [f"--{name}-port=0" for name in ("dashboard-agent-listen", "min-worker", "max-worker")]
        node = [f"--node-ip-address={host}", "--num-cpus=1", "--object-store-memory=200000000", *ports]
        subprocess.run(["ray", "start", "--disable-usage-stats", *role, *node], env=environment, check=True)

    client = httpx.Client(base_url=ADDRESS, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60)
    retry(stop=stop_after_delay(60), wait=wait_fixed(1))(lambda: client.get("/api/version").raise_for_status())()
    code = subprocess.run(command, env={**os.environ, "RAY_AUTH_TOKEN": token}, check=False).returncode
    tasks = client.get("/api/v0/tasks", params={"limit": 10_000}).json()["data"]["result"]["result"]
    by_node = Counter(task["node_id"] for task in tasks if task["type"] == "NORMAL_TASK" and task["node_id"])
    Path(folder, "tasks.json").write_text(json.dumps(sorted(by_node.values())))
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
