"""The one way in which a local Ray is started.

Left to itself, Ray asks cloud metadata services where it runs, posts a usage report even when that is disabled, and
binds the host's outward address. These settings prevent all three. They lean on Ray's internals, which is why its
version is pinned and a test traces its sockets.
"""

import os
import site
import socket
import sys
from collections.abc import Mapping
from pathlib import Path

LOOPBACK = "127.0.0.1"
_OBJECT_STORE_BYTES = 200_000_000
_CREDENTIALS = {
    "AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials",
    "AWS_CONFIG_FILE": ".aws/config",
    "GOOGLE_APPLICATION_CREDENTIALS": ".config/gcloud/application_default_credentials.json",
}
# The raylet waits 15 seconds for an agent to report a port that the system chose, and then aborts.
_AGENT_PORTS = ("dashboard-agent-listen", "dashboard-agent-grpc", "runtime-env-agent", "metrics-export")
ON_ONE_MACHINE = {
    # No Prometheus scrapes a local cluster, and a job never uses the spare worker that Ray would start for it.
    "RAY_enable_metrics_collection": "0",
    "RAY_enable_worker_prestart": "0",
    # These only refresh the dashboard, and at their usual pace take a twentieth of a core.
    "REPORTER_UPDATE_INTERVAL_MS": "30000",
    "EVENT_AGENT_REPORT_INTERVAL_SECONDS": "2",
    # At Ray's low priority for workers, a busy machine leaves them next to nothing, even beside Ray's idle services.
    "RAY_worker_niceness": "0",
    # Ray's time limits find lost machines. Here they would only take a busy process for a dead one.
    "RAY_DASHBOARD_STARTUP_TIMEOUT_S": "600",
    "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": "600",
    "RAY_gcs_server_port_wait_time_s": "600",
    "RAY_agent_register_timeout_ms": "600000",
    "RAY_worker_register_timeout_seconds": "600",
    "RAY_health_check_failure_threshold": "60",
}


def _reserved_port() -> int:
    """A closed connection leaves the port in TIME_WAIT for a minute, in which only a server that names it gets it."""
    with socket.create_server((LOOPBACK, 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return int(server.getsockname()[1])


def free_ports(count: int) -> list[int]:
    return [_reserved_port() for _ in range(count)]


def agent_port_flags() -> list[str]:
    return [f"--{name}-port={_reserved_port()}" for name in _AGENT_PORTS]


def job_environment(given: Mapping[str, str]) -> dict[str, str]:
    """What a job on this machine and users' stages see, with or without Ray."""
    environment = {
        # Ray's settings are for some other cluster, and Airflow's hold secrets that no job needs.
        **{key: value for key, value in given.items() if not key.lstrip("_").startswith(("RAY_", "AIRFLOW"))},
        # `python` in a command is the interpreter that started the run.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), given.get("PATH", os.defpath)]),
    }
    for name in ("no_proxy", "NO_PROXY"):
        environment[name] = ",".join(filter(None, [environment.get(name), LOOPBACK]))
    return environment


def prepare_head(folder: Path, token: str, cpus: int | None) -> tuple[list[str], dict[str, str], str]:
    """The command and environment that start a head, and the address that its dashboard will have."""
    dashboard_port, metrics_port = free_ports(2)
    # With this file in its home, Ray takes the cloud to be known.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    cache = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    environment = {
        # What would otherwise move with HOME.
        "XDG_CACHE_HOME": cache,
        "HF_HOME": f"{cache}/huggingface",
        "PYTHONUSERBASE": site.getuserbase(),
        **{name: str(file) for name, path in _CREDENTIALS.items() if (file := Path.home() / path).exists()},
        **job_environment(os.environ),
        "HOME": str(folder),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": token,
        "DASHBOARD_METRIC_PORT": str(metrics_port),
        **ON_ONE_MACHINE,
    }
    command = [
        *(sys.executable, "-m", "corpusmill.clusters.local.head", "start", "--head", "--block"),
        *("--disable-usage-stats", "--include-dashboard=true"),
        f"--node-ip-address={LOOPBACK}",
        f"--dashboard-host={LOOPBACK}",
        f"--dashboard-port={dashboard_port}",
        *agent_port_flags(),
        # Every other port is the system's choice, so that two heads do not collide.
        *("--port=0", "--min-worker-port=0", "--max-worker-port=0", "--no-monitor"),
        f"--object-store-memory={_OBJECT_STORE_BYTES}",
        f"--temp-dir={folder}",
        *([f"--num-cpus={cpus}"] if cpus else []),
    ]
    return command, environment, f"http://{LOOPBACK}:{dashboard_port}"
