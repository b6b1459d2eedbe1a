"""Imports the libraries once, and forks a local Ray's supervisors, drivers and workers from the result.

Each job has new processes of all three kinds, whose imports would be most of what a small job costs. The server starts
no Ray client and reads no data, so a fork inherits nothing from an earlier job. Its arguments name what to import.
"""

import gc
import json
import os
import runpy
import signal
import socket
import sys
from contextlib import ExitStack, suppress
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from corpusmill.clusters.local import forks
from corpusmill.clusters.processes import die_with_parent


class _Server:
    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self._clients: dict[int, socket.socket] = {}
        """By the process id of each one's fork."""
        self._woken, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        signal.set_wakeup_fd(self._waker.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def _pass_on_signal(self, fork: int) -> None:
        number = bytes([signal.SIGKILL])
        with suppress(OSError):
            number = self._clients[fork].recv(1) or number
        with suppress(ProcessLookupError):
            os.killpg(fork, number[0])

    def _report_endings(self) -> None:
        while self._clients and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            # What a driver started is in this group, and not in the client's, which Ray ends with the job.
            with suppress(OSError):
                os.killpg(ended[0], signal.SIGKILL)
            with suppress(OSError), self._clients.pop(ended[0]) as client:
                client.send(b"%d" % os.waitstatus_to_exitcode(ended[1]))

    def _leave(self) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for own in (self._listener, self._woken, self._waker, *self._clients.values()):
            own.close()

    def _fork(self) -> dict[str, Any] | None:
        """A client that gets no answer, as when the system has no room for a fork, runs its script itself."""
        with ExitStack() as afterwards, suppress(OSError, ValueError):
            client = afterwards.enter_context(self._listener.accept()[0])
            streams = socket.recv_fds(client, 1, len(forks.STREAMS))[1]
            for stream in streams:
                afterwards.callback(os.close, stream)
            process: dict[str, Any] = json.loads(afterwards.enter_context(client.makefile("rb")).readline())
            kept, places = client.dup(), list(zip(streams, forks.STREAMS, strict=True))
            fork = os.fork()
            self._clients[fork] = kept
            # Ray ends a worker's whole group. Both sides make it, so that it is there whichever runs first.
            with suppress(OSError):
                os.setpgid(fork, fork)
            if fork:
                client.send(b" ")
                return None
            for stream, number in places:
                os.dup2(stream, number)
            return process
        return None

    def serve(self) -> dict[str, Any]:
        """Returns only in a fork, with the process that it is to become."""
        while True:
            ready = wait([self._listener, self._woken, *self._clients.values()])
            for fork in [fork for fork, client in self._clients.items() if client in ready]:
                self._pass_on_signal(fork)
            if self._woken in ready:
                self._woken.recv(4096)
                self._report_endings()
            if self._listener in ready and (process := self._fork()):
                self._leave()
                return process


def _become(process: dict[str, Any]) -> None:
    die_with_parent()
    forks.is_a_fork = True
    signal.pthread_sigmask(signal.SIG_SETMASK, process["blocked_signals"])
    with suppress(OSError):
        forks.OUT_OF_MEMORY_SCORE.write_text(process["out_of_memory_score"])
    os.chdir(process["folder"])
    os.environ.clear()
    os.environ.update(process["variables"])
    sys.argv, sys.path[:] = process["arguments"], process["path"]
    # Python's own generator seeds itself after a fork, and NumPy's does not.
    if generator := sys.modules.get("numpy.random"):
        generator.seed()
    if ray := sys.modules.get("ray._raylet"):
        ray.setproctitle(process["title"])


def main(modules: list[str]) -> None:
    # Clients wait here while the imports run.
    listener = socket.socket(socket.AF_UNIX)
    path = Path(os.environ[forks.SOCKET_VARIABLE])
    path.unlink(missing_ok=True)
    listener.bind(str(path))
    path.chmod(0o600)
    listener.listen(socket.SOMAXCONN)
    gc.disable()
    for module in modules:
        import_module(module)
    gc.freeze()
    gc.enable()
    _become(_Server(listener).serve())
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]).split())
