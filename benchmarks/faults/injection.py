"""The faults. Each strikes on entry and is over on exit, and says whether it found something to strike."""

import random
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.s3_server import S3Server
from benchmarks.two_nodes import TwoNodes

KINDS = ("workers", "driver", "node", "disk", "s3", "sigterm", "read_only")


def _kill(processes: list[psutil.Process]) -> bool:
    killed = False
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
            killed = True
    return killed


def _own_processes(pattern: str) -> list[psutil.Process]:
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if re.search(pattern, " ".join(process.cmdline())):
                found.append(process)
    return found


def _busy_workers() -> list[psutil.Process]:
    """Ray names a worker's process after its task, and ours have a slash."""
    return _own_processes(r"^ray::\S*/")


class Faults:
    def __init__(self, nodes: TwoNodes, server: S3Server, disk: Path) -> None:
        self._nodes, self._server, self._disk = nodes, server, disk
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "none", disk], check=True)

    @contextmanager
    def workers(self, chance: random.Random) -> Iterator[bool]:
        busy, until = _busy_workers(), time.monotonic() + 3
        while not busy and time.monotonic() < until:
            time.sleep(0.02)
            busy = _busy_workers()
        yield _kill(busy[: chance.choice([1, 2])])

    @contextmanager
    def driver(self, chance: random.Random) -> Iterator[bool]:
        yield _kill(_own_processes("corpusmill.engine.job"))

    @contextmanager
    def node(self, chance: random.Random) -> Iterator[bool]:
        self._nodes.kill_second_node()
        yield True
        self._nodes.start_second_node()

    @contextmanager
    def disk(self, chance: random.Random) -> Iterator[bool]:
        """A little may be left, so that a write can fail halfway."""
        ballast = self._disk / "ballast"
        with ballast.open("wb", buffering=0) as file:
            with suppress(OSError):
                while file.write(bytes(1 << 20)):
                    pass
            file.truncate(file.tell() - chance.choice([0, 4096, 65536]))
        yield True
        ballast.unlink()

    @contextmanager
    def sigterm(self, chance: random.Random) -> Iterator[bool]:
        """To the command, as when a scheduler or a container runtime ends it."""
        commands = _own_processes("corpusmill run --direct")
        for command in commands:
            with suppress(psutil.NoSuchProcess):
                command.terminate()
        yield bool(commands)

    @contextmanager
    def read_only(self, chance: random.Random) -> Iterator[bool]:
        # The system refuses while a file is open for writing.
        while subprocess.run(["mount", "-o", "remount,ro", self._disk], capture_output=True).returncode:
            time.sleep(0.001)
        yield True
        subprocess.run(["mount", "-o", "remount,rw", self._disk], check=True)

    @contextmanager
    def s3(self, chance: random.Random) -> Iterator[bool]:
        self._server.go_away()
        yield True
        self._server.come_back()
