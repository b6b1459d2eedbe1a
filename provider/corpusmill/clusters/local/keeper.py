"""The process that owns a local cluster. It ends the cluster when the lease lapses or is removed, or its owner dies."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

from corpusmill.clusters.jobs_api import JobsClient
from corpusmill.clusters.local.launch import prepare_head
from corpusmill.clusters.local.state import State
from corpusmill.clusters.processes import adopt_orphans, die_with_parent, end_descendants, is_alive
from corpusmill.errors import CorpusmillError

# Another process can take the dashboard's port between our choosing it and Ray's binding it.
_LAUNCHES = 2


class _Keeper:
    def __init__(self, state: State, cpus: int | None, lease: float, owner_pid: int | None) -> None:
        self._state = state
        self._cpus = cpus
        self._lease = lease
        self._owner = psutil.Process(owner_pid) if owner_pid else None
        self._told_to_end = threading.Event()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: self._told_to_end.set())

    def _is_wanted(self) -> bool:
        time.sleep(0.1)
        try:
            renewed = self._state.lease.stat().st_mtime
        except FileNotFoundError:
            return False
        # An owner's life is the better evidence: a laptop that slept has not abandoned its run.
        alive = is_alive(self._owner) if self._owner else time.time() - renewed < self._lease
        return alive and not self._told_to_end.is_set()

    def _serve(self) -> bool:
        """Run a head for as long as it lives and is wanted. Says whether it ever answered."""
        token = secrets.token_hex(32)
        command, environment, address = prepare_head(self._state.folder, token, self._cpus)
        head = subprocess.Popen(command, env=environment, cwd=self._state.folder, preexec_fn=die_with_parent)
        client, answered = JobsClient(address, token), False
        while head.poll() is None and self._is_wanted():
            if not answered and (answered := self._answers(client)):
                draft = self._state.endpoint.with_suffix(".draft")
                draft.write_text(json.dumps({"address": address, "token": token}))
                draft.replace(self._state.endpoint)
            elif answered:
                self._reap(head.pid)
        self._state.endpoint.unlink(missing_ok=True)
        return answered

    def _answers(self, client: JobsClient) -> bool:
        try:
            client.version()
        except CorpusmillError:
            return False
        # The dashboard answers before the node's agent, which is what runs jobs, has started.
        return any(self._state.folder.glob("session_latest/dashboard_agent_listen_port_*"))

    @staticmethod
    def _reap(head: int) -> None:
        """Adopted orphans would stay zombies otherwise."""
        ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) if hasattr(os, "waitid") else None
        if ended and ended.si_pid != head:
            os.waitpid(ended.si_pid, 0)

    def keep(self) -> None:
        for _ in range(_LAUNCHES):
            answered = self._serve()
            end_descendants(grace=0)
            if answered or not self._is_wanted():
                break
        self._state.failure.write_text("Ray ended by itself. Its last words:\n" + self._state.log.read_text()[-2000:])
        # The failure stays to be read until the cluster is deleted or replaced.
        while self._is_wanted():
            pass


def main(folder: str, settings: str) -> None:
    # The starter waits for the first process only, so no zombie is left in a long-lived notebook or worker.
    if os.fork():
        return
    adopt_orphans()
    try:
        _Keeper(State(Path(folder)), **json.loads(settings)).keep()
    finally:
        end_descendants(grace=0)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
