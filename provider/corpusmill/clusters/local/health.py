"""Whether a local Ray can run jobs, and what to keep of one that has died."""

import os
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import psutil

from corpusmill.clusters.jobs_api import JobsClient
from corpusmill.clusters.local.state import State
from corpusmill.clusters.processes import is_alive
from corpusmill.errors import CorpusmillError

_PROBE = "corpusmill-probe"
_VITAL = {"gcs_server": "control service", "raylet": "raylet", "dashboard.py": "dashboard"}
_LOGS = ("raylet.*", "gcs_server.*", "dashboard.*", "dashboard_agent.*", "runtime_env_agent.*")
_BYTES_PER_LOG = 10_000


class Health:
    """Of one launch. `ray start --block` outlives a raylet that ends with code 0, so its children are watched too."""

    def __init__(self, state: State, head: "subprocess.Popen[bytes]", client: JobsClient) -> None:
        self._state, self._head, self._client = state, head, client
        self._vital: dict[psutil.Process, str] = {}
        self._has_submitted = False
        self.is_ready = False
        self.fault: str | None = None

    def _find_vital_processes(self) -> None:
        with suppress(psutil.Error):
            for child in psutil.Process(self._head.pid).children():
                for word in child.cmdline()[:3]:
                    if name := _VITAL.get(Path(word).name):
                        self._vital[child] = name

    def _probe(self) -> None:
        """The dashboard answers long before a job can run, and only a job shows that one can."""
        if not self._has_submitted:
            # Without the node's agent, a submission would block for ten seconds.
            if not any(self._state.folder.glob(f"session_*_{self._head.pid}/dashboard_agent_listen_port_*")):
                return
            self._client.submit(_PROBE, "true")
            self._has_submitted = True
        status = self._client.status(_PROBE)
        self.is_ready = status.succeeded
        if status.ended and not status.succeeded:
            print(status.describe(), flush=True)
            self.fault = "it could not run a job"

    def check(self) -> None:
        if not self.is_ready:
            self._find_vital_processes()
            with suppress(CorpusmillError):
                self._probe()
        if ended := [name for process, name in self._vital.items() if not is_alive(process)]:
            self.fault = f"its {ended[0]} ended"
        elif self._head.poll() is not None:
            self.fault = f"`ray start` ended with code {self._head.returncode}"


def save_logs(state: State, fault: str) -> None:
    """The end of each of Ray's own logs. Those of jobs and workers are left out, since they may quote documents."""
    logs = [state.log, *(log for name in _LOGS for log in sorted(state.folder.glob(f"session_latest/logs/{name}")))]
    with state.crash_log.open("ab") as saved:
        saved.write(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC: Ray died, because {fault}.\n".encode())
        for log in logs:
            with suppress(OSError), log.open("rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - _BYTES_PER_LOG))
                saved.write(f"\n==> {log.name} <==\n".encode() + file.read())
