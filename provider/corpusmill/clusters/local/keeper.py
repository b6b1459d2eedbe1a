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
from contextlib import suppress
from pathlib import Path

import psutil

from corpusmill.clusters.jobs_api import JobsClient
from corpusmill.clusters.local.health import Health, save_logs
from corpusmill.clusters.local.launch import prepare_head
from corpusmill.clusters.local.state import State
from corpusmill.clusters.processes import adopt_orphans, die_with_parent, end_descendants, is_alive

_LAUNCHES = 3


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
        time.sleep(0.2)
        try:
            renewed = self._state.lease.stat().st_mtime
        except FileNotFoundError:
            return False
        # An owner's life is the better evidence: a laptop that slept has not abandoned its run.
        alive = is_alive(self._owner) if self._owner else time.time() - renewed < self._lease
        return alive and not self._told_to_end.is_set()

    def _serve(self) -> Health:
        """Run a head for as long as it lives and is wanted."""
        token = secrets.token_hex(32)
        command, environment, address = prepare_head(self._state.folder, token, self._cpus)
        head = subprocess.Popen(command, env=environment, cwd=self._state.folder, preexec_fn=die_with_parent)
        health, is_announced = Health(self._state, head, JobsClient(address, token, tries=1)), False
        while not health.fault and self._is_wanted():
            health.check()
            self._reap(head.pid)
            if health.is_ready and not health.fault and not is_announced:
                draft = self._state.endpoint.with_suffix(".draft")
                draft.write_text(json.dumps({"address": address, "token": token}))
                draft.replace(self._state.endpoint)
                is_announced = True
        return health

    @staticmethod
    def _reap(head: int) -> None:
        """Adopted orphans would stay zombies otherwise."""
        with suppress(ChildProcessError):
            ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) if hasattr(os, "waitid") else None
            if ended and ended.si_pid != head:
                os.waitpid(ended.si_pid, 0)

    def keep(self) -> None:
        with suppress(FileNotFoundError):
            os.utime(self._state.lease)  # Its starter could not renew it while waiting for this process.
        for launch in range(1, _LAUNCHES + 1):
            health = self._serve()
            if not health.fault:
                return
            save_logs(self._state, health.fault)
            # A Ray that was ready has lost its jobs. Their owners have to hear of that, and they start the next one.
            if health.is_ready or launch == _LAUNCHES:
                break
            end_descendants(grace=0)
        died = "died" if health.is_ready else f"did not start in {_LAUNCHES} attempts"
        self._state.failure.write_text(f"The local Ray {died}: {health.fault}.")
        end_descendants(grace=0)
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
