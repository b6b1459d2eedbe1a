"""Waiting for what other processes do."""

import time
from contextlib import suppress

import psutil

from corpusmill.clusters.processes import is_alive


def until(condition, seconds=180):
    """The first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.2)
    return value


def processes_in(folder):
    """Ray's processes and the keeper all name their state folder, or work in it."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if is_alive(process) and str(folder) in " ".join([process.cwd(), *process.cmdline()]):
                found.append(process)
    return found
