"""Runs a command with no network, and measures every process that it starts."""

import os
import re
import resource
import subprocess
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]

# Some peers download models or install packages as they run. In a process namespace of its own, a daemon stays a
# descendant, and nothing outlives the command.
_ISOLATE = (
    *("unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"),
    *("bash", "-euc", 'ip link set lo up; "$@"; exit $?', "bash"),
)


@dataclass
class Sampled:
    command: str = ""
    cpu_seconds: float = 0
    peak_bytes: int = 0

    def update(self, process: psutil.Process) -> None:
        self.cpu_seconds = sum(process.cpu_times()[:2])
        self.command = " ".join(process.cmdline()) or self.command
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            self.peak_bytes = max(self.peak_bytes, 1024 * int(found[1]))


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """Of the largest process. A worker forgets its peak as it starts a piece, so see the report too."""
    processes: Sequence[Sampled] = field(repr=False)


def _cpu_seconds_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def run_isolated(
    command: Sequence[str | Path],
    log: Path,
    environment: Mapping[str, str],
    memory_cap: float = float("inf"),
    seconds_between_samples: float = 0.1,
) -> Usage:
    """Samples, because Ray does not wait for its workers, so the system never adds their time to a parent's.

    Samples miss each process's last moment, so the system's sum counts where it is larger.
    """
    sampled: dict[psutil.Process, Sampled] = defaultdict(Sampled)
    peak, started, earlier = 0, time.monotonic(), _cpu_seconds_of_children()
    with (
        log.open("w") as file,
        psutil.Popen(
            [*_ISOLATE, *command], stdout=file, stderr=subprocess.STDOUT, cwd=ROOT, env={**os.environ, **environment}
        ) as child,
    ):
        try:
            while child.poll() is None and peak <= memory_cap:
                with suppress(psutil.NoSuchProcess):
                    for process in child.children(recursive=True):
                        with suppress(psutil.NoSuchProcess, OSError):
                            sampled[process].update(process)
                            peak = max(peak, sampled[process].peak_bytes)
                time.sleep(seconds_between_samples)
        finally:
            with suppress(psutil.NoSuchProcess):
                child.kill()
    if peak > memory_cap:
        raise RuntimeError(f"A process took {peak:,} bytes, and the cap is {memory_cap:,.0f}. See {log}")
    if child.returncode:
        raise RuntimeError(f"{command[0]} ended with code {child.returncode}. See {log}")
    total = max(sum(one.cpu_seconds for one in sampled.values()), _cpu_seconds_of_children() - earlier)
    return Usage(time.monotonic() - started, total, peak, list(sampled.values()))
