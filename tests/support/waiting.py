"""Waiting for what other processes do."""

import time
from contextlib import suppress

import psutil

from corpusmill.clusters.processes import is_alive

# Enough for a whole DAG run on a machine that is several times too slow.
SECONDS = 1200


def until(condition, seconds=SECONDS):
    """The first true value. The limit only keeps a broken test from hanging."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, "gave up waiting"
        # Asking takes processor time from what is waited for.
        time.sleep(min(0.2 + waited / 10, 1))
    return value


def processes_in(folder):
    """Ray's processes and the keeper all name their state folder, or work in it."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if is_alive(process) and str(folder) in " ".join([process.cwd(), *process.cmdline()]):
                found.append(process)
    return found
