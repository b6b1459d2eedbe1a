"""`corpusmill ui`: a whole Airflow on loopback, with the bundle ready."""

import fcntl
import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from rich.console import Console

from corpusmill.cli.airflow_home import airflow_environment
from corpusmill.clusters.local.launch import LOOPBACK, free_ports
from corpusmill.clusters.names import stable_name
from corpusmill.errors import CorpusmillError, UserError

_BUNDLE = {"name": "corpusmill", "classpath": "corpusmill.airflow.CorpusmillBundle", "kwargs": {}}
USER = "admin"


def password(home: Path) -> str:
    file = home / "passwords.json"
    if not file.exists():
        file.touch(0o600)
        file.write_text(json.dumps({USER: secrets.token_urlsafe(12)}))
    return str(json.loads(file.read_text())[USER])


def ui_environment(home: Path, recipes: Path | None, port: int) -> dict[str, str]:
    tasks_port = next(free for free in free_ports(2) if free != port)
    return airflow_environment(
        home,
        API__HOST=LOOPBACK,
        API__PORT=str(port),
        API__BASE_URL=f"http://{LOOPBACK}:{port}",
        # Components that start together would each make up their own.
        API_AUTH__JWT_SECRET=secrets.token_hex(64),
        CORE__DAGS_ARE_PAUSED_AT_CREATION="False",
        CORE__EXECUTION_API_SERVER_URL=f"http://{LOOPBACK}:{tasks_port}/execution/",
        # The API server asks this host for a running task's log.
        CORE__HOSTNAME_CALLABLE="corpusmill.cli.airflow_home.hostname",
        CORE__PARALLELISM="4",
        CORE__SIMPLE_AUTH_MANAGER_USERS=f"{USER}:admin",
        CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE=str(home / "passwords.json"),
        CORE__TEST_CONNECTION="Enabled",
        CORPUSMILL__DEPLOYMENT=stable_name(socket.gethostname(), str(home)),
        CORPUSMILL__RECIPES_FOLDER=str(recipes or ""),
        DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST=json.dumps([_BUNDLE]),
        DATABASE__SQL_ALCHEMY_CONNECT_ARGS="corpusmill.cli.airflow_home.SQLITE_OPTIONS",
        # The first tasks start before their API server has, and its first answer takes seconds.
        WORKERS__EXECUTION_API_RETRIES="8",
        WORKERS__EXECUTION_API_TIMEOUT="60",
        # A worker can report a deferral this much too late, and Airflow fails a task that is queued again by then.
        WORKERS__MIN_HEARTBEAT_INTERVAL="1",
    )


def _is_healthy(address: str) -> bool:
    with suppress(httpx.HTTPError, ValueError):
        health = httpx.get(f"{address}/api/v2/monitor/health", trust_env=False).json()
        return all(health[part]["status"] == "healthy" for part in ("scheduler", "triggerer", "dag_processor"))
    return False


@contextmanager
def running_airflow(home: Path, environment: dict[str, str]) -> Iterator["subprocess.Popen[bytes]"]:
    """Enters once every component is healthy."""
    command = [sys.executable, "-P", "-m", "corpusmill.cli.guard"]
    with (home / "airflow.log").open("ab") as log:
        try:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"Another `corpusmill ui` is using {home}. Stop it, or choose another --home.") from None
        guard = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        )
    try:
        while guard.poll() is None and not _is_healthy(environment["AIRFLOW__API__BASE_URL"]):
            time.sleep(0.5)
        if guard.poll() is not None:
            raise CorpusmillError(f"Airflow did not start. Its log is {log.name}")
        yield guard
    finally:
        guard.communicate()


def serve(console: Console, home: Path, recipes: Path | None, port: int) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise UserError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from None
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    login = f"{USER} / {password(home)}"
    console.print("Starting Airflow")
    with suppress(KeyboardInterrupt), running_airflow(home, ui_environment(home, recipes, port)) as guard:
        console.print(
            f"Address  http://{LOOPBACK}:{port}\nLogin    {login}\nLog      {home}/airflow.log\nCtrl-C stops it."
        )
        guard.wait()
        raise CorpusmillError(f"One of Airflow's components ended. The log is {home}/airflow.log")
