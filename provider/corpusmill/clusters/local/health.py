"""Whether a local Ray can run jobs, and what to keep of one that has died."""

import os
import subprocess
from contextlib import suppress
from datetime import UTC, datetime

from corpusmill.clusters.jobs_api import JobsClient
from corpusmill.clusters.local.services import cause_of
from corpusmill.clusters.local.state import State
from corpusmill.errors import CorpusmillError

_PROBE = "corpusmill-probe"
_LOGS = ("raylet.*", "gcs_server.*", "dashboard.*", "dashboard_agent.*", "runtime_env_agent.*")
_BYTES_PER_LOG = 10_000


class Health:
    """Of one launch."""

    def __init__(self, state: State, head: "subprocess.Popen[bytes]", client: JobsClient) -> None:
        self._state, self._head, self._client = state, head, client
        self._has_submitted = False
        self.is_ready = False
        self.fault: str | None = None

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
            with suppress(CorpusmillError):
                self._probe()
        if (code := self._head.poll()) is not None:
            self.fault = cause_of(code)


def save_logs(state: State, fault: str) -> None:
    """The end of each of Ray's own logs. Those of jobs and workers are left out, since they may quote documents."""
    logs = [state.log, *(log for name in _LOGS for log in sorted(state.folder.glob(f"session_latest/logs/{name}")))]
    with state.crash_log.open("ab") as saved:
        saved.write(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC: Ray died, because {fault}.\n".encode())
        for log in logs:
            with suppress(OSError), log.open("rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - _BYTES_PER_LOG))
                saved.write(f"\n==> {log.name} <==\n".encode() + file.read())
