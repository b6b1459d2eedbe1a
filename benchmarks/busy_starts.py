"""Whether runs start on a machine whose cores are taken."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.tables import table

_LOOPS = 4
# Harder on each run than one at a time, and over sooner.
_AT_ONCE = 4
_RUNS = {"direct": 16, "through Airflow": 4}
_RECIPE = "{input: a.jsonl, output: out, tokenize: false, cluster: {always_ray: true}}"


@contextmanager
def _busy_loops() -> Iterator[None]:
    """Each in a session of its own, since Linux may share the cores out by session, and Ray is only one."""
    with ExitStack() as stack:
        for _ in range(_LOOPS):
            loop = subprocess.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True)
            stack.callback(loop.wait)
            stack.callback(loop.kill)
        yield


def _start(bench: Bench, is_direct: bool) -> tuple[float | None, bool]:
    """The seconds until the run's first stage had succeeded, if it did, and whether its Ray died on the way."""
    folder = bench.scratch("start")
    (folder / "a.jsonl").write_text('{"text": "The harbour has a lighthouse."}\n')
    (folder / "recipe.yaml").write_text(_RECIPE)
    command = [str(Path(sys.executable).with_name("corpusmill")), "run", "recipe.yaml", *(["--direct"] * is_direct)]
    with tempfile.TemporaryDirectory(prefix="cm", dir="/tmp") as state:
        environment = {**os.environ, "CORPUSMILL_STATE_DIR": state, "TMPDIR": str(folder)}
        started, seconds = time.monotonic(), None
        with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True) as run:
            for line in run.stderr or ():
                if line.startswith("plan "):
                    seconds = time.monotonic() - started
                    run.kill()
                elif not line.startswith("Starting"):
                    print(line, end="", file=sys.stderr)
        while any(Path(state).glob("*/")):  # Until its Ray has gone.
            time.sleep(0.5)
        return seconds, any(Path(state).glob("*.log"))


def busy_starts(bench: Bench) -> Iterator[str]:
    rows = []
    with _busy_loops(), ThreadPoolExecutor(_AT_ONCE) as threads:
        for kind, count in _RUNS.items():
            runs = list(threads.map(partial(_start, bench), [kind == "direct"] * max(1, round(count * bench.share))))
            times = [seconds for seconds, _ in runs if seconds is not None]
            spread = (statistics.median(times), max(times)) if times else ("", "")
            rows.append([kind, len(runs), len(times), sum(again for _, again in runs), *spread])
    header = ("run", "tried", "started", "lost a Ray", "median, s", "slowest, s")
    yield table(f"Starts beside {_LOOPS} busy loops", header, rows)
