"""The handle of a local cluster."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from corpusmill.clusters.base import Cluster, ClusterDiedError, ClusterGoneError
from corpusmill.clusters.jobs_api import JobsClient
from corpusmill.clusters.local.state import State, locked, state_root
from corpusmill.recipe.cluster import LocalSettings

# A job can fail before the keeper has next looked at Ray's processes.
_SECONDS_TO_NOTICE_A_DEATH = 2


class LocalCluster(Cluster):
    def __init__(self, name: str, settings: LocalSettings, owner_pid: int | None) -> None:
        super().__init__(name, settings.startup_timeout, sys.executable)
        self._keeper_settings = {"cpus": settings.workers, "lease": settings.lease, "owner_pid": owner_pid}
        self._variables = settings.storage.variables
        self._state = State.of(name)

    def _user_file(self, user: str) -> Path:
        return self._state.users / hashlib.sha256(user.encode()).hexdigest()

    def acquire(self, user: str, secrets: Mapping[str, str] | None = None) -> None:
        state = self._state
        with locked(state_root()):
            if not (state.is_kept() and self._renew() and not state.failure.exists()):
                # Those who used a cluster that crashed still want one.
                users = list(state.users.glob("*"))
                self._end()
                self._start(users, secrets or {})
            self._user_file(user).touch()

    def _start(self, users: list[Path], secrets: Mapping[str, str]) -> None:
        state = self._state
        state.folder.mkdir(mode=0o700)
        state.users.mkdir()
        for file in (state.lease, *users):
            file.touch()
        arguments = ["-m", "corpusmill.clusters.local.keeper", str(state.folder), json.dumps(self._keeper_settings)]
        # The keeper inherits the lock, so the cluster counts as kept from this moment on.
        with locked(state.folder) as lock, state.log.open("ab") as log:
            subprocess.run(
                [sys.executable, "-P", *arguments],
                env={**os.environ, **secrets, **self._variables},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock],
                start_new_session=True,
                check=True,
            )

    def _renew(self) -> bool:
        with suppress(FileNotFoundError):
            os.utime(self._state.lease)
            return True
        return False

    def _end(self) -> None:
        self._state.dismiss_keeper()
        shutil.rmtree(self._state.folder, ignore_errors=True)

    def release(self, user: str) -> None:
        with locked(state_root()):
            self._user_file(user).unlink(missing_ok=True)
            if not any(self._state.users.glob("*")):
                self._end()

    def delete(self) -> None:
        with locked(state_root()):
            self._end()

    def _check_alive(self) -> None:
        if not (self._state.is_kept() and self._renew()):
            raise ClusterGoneError(f"The local cluster {self.name} is not running")
        if failure := self._failure():
            raise failure

    def _failure(self) -> ClusterDiedError | None:
        with suppress(FileNotFoundError):
            return ClusterDiedError(f"{self._state.failure.read_text()} Its log is {self._state.crash_log}")
        return None

    def death(self) -> ClusterDiedError | None:
        time.sleep(_SECONDS_TO_NOTICE_A_DEATH)
        return self._failure()

    def waiting_for(self) -> str | None:
        self._check_alive()
        if self._state.endpoint.exists():
            return None
        if self._state.crash_log.exists():
            return f"starting. Ray died, and is started again. Its log is {self._state.crash_log}"
        return "Ray is starting"

    def jobs(self) -> JobsClient:
        self._check_alive()
        try:
            return JobsClient(**json.loads(self._state.endpoint.read_text()))
        except FileNotFoundError:
            raise ClusterGoneError(f"The local cluster {self.name} is not running yet") from None
