"""Hands a script to a local Ray's fork server. Every worker starts here, so this imports next to nothing."""

import json
import os
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

SOCKET_VARIABLE = "CORPUSMILL_FORK_SERVER"
OUT_OF_MEMORY_SCORE = Path("/proc/self/oom_score_adj")
STREAMS = (0, 1, 2)
is_a_fork = False


def _this_process() -> bytes:
    process = {
        "arguments": sys.argv,
        "title": " ".join(sys.orig_argv[:3]),
        "path": sys.path,
        "variables": dict(os.environ),
        "folder": str(Path.cwd()),
        "blocked_signals": list(signal.pthread_sigmask(signal.SIG_BLOCK, ())),
        "out_of_memory_score": OUT_OF_MEMORY_SCORE.read_text(),
    }
    return json.dumps(process).encode() + b"\n"


def continue_in_a_fork() -> None:
    """Has a fork run `sys.argv`, passes signals on to it, and ends as it ends. Returns only if no fork can be had.

    If this process is killed, the server sees the connection close, and kills the fork.
    """
    if is_a_fork or SOCKET_VARIABLE not in os.environ:
        return
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(os.environ[SOCKET_VARIABLE])
            socket.send_fds(server, [b" "], STREAMS)
            server.sendall(_this_process())
            if not server.recv(1):
                return
        except OSError:
            return

        def pass_on(number: int, frame: object) -> None:
            with suppress(OSError):
                server.send(bytes([number]))

        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, pass_on)
        # Forks do not outlive their server.
        code = -signal.SIGKILL.value
        with suppress(OSError, ValueError):
            code = int(server.recv(16))
    if code < 0:
        with suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code if code >= 0 else 128 - code)
