"""What one call costs a worker."""

import resource
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Measured:
    value: Any
    started: float
    ended: float
    cpu_seconds: float
    peak_memory_bytes: int


def _peak_memory() -> int:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def measured(call: Callable[[], Any]) -> Measured:
    # Linux forgets the peak of the worker's earlier calls on request.
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
    started, cpu_seconds = time.time(), time.process_time()
    value = call()
    return Measured(value, started, time.time(), time.process_time() - cpu_seconds, _peak_memory())
