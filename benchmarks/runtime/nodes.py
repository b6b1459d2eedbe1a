"""A node that all but stops, and nodes that are lost, on two real Ray nodes. The trials run inside `isolation`."""

import json
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from benchmarks.bench import Bench
from benchmarks.isolation import run_isolated
from benchmarks.runtime.held_call import hold
from benchmarks.tables import table
from benchmarks.two_nodes import TwoNodes
from corpusmill.engine.attempts import TRIES
from corpusmill.engine.workers import RayWorkers
from corpusmill.runtime.workers import FailedAttempt, SecondAttempt


def _outcomes(folder: Path) -> list[Any]:
    """Of two calls, one for each node, which last until they are let go."""
    folder.mkdir()
    calls = [(f"held/{number}", partial(hold, folder)) for number in range(2)]
    return [outcome for _, outcome in RayWorkers("trial").run("calls", calls, 0)]


def _worker_on_second_node(nodes: TwoNodes, folder: Path) -> psutil.Process:
    while True:
        for process in nodes.second_nodes_processes():
            if (folder / str(process.pid)).exists():
                return process
        time.sleep(0.1)


def _slow(nodes: TwoNodes, folder: Path, pool: ThreadPoolExecutor) -> dict[str, Any]:
    """A stopped worker never finishes, and its node still answers Ray's health checks."""
    run = pool.submit(_outcomes, folder)
    worker = _worker_on_second_node(nodes, folder)
    worker.suspend()
    (folder / "go").touch()
    started, outcomes = time.monotonic(), run.result()
    seconds = time.monotonic() - started
    if worker.is_running():
        worker.kill()
    twice = sum(isinstance(one, SecondAttempt) for one in outcomes)
    return {"finished": outcomes.count("done"), "started_twice": twice, "seconds": seconds}


def _lost(nodes: TwoNodes, folder: Path, pool: ThreadPoolExecutor, losses: int) -> dict[str, Any]:
    run = pool.submit(_outcomes, folder)
    for _ in range(losses):
        _worker_on_second_node(nodes, folder)
        nodes.kill_second_node()
        nodes.start_second_node()
    (folder / "go").touch()
    failed = [one for one in run.result() if isinstance(one, FailedAttempt)]
    return {
        "finished": run.result().count("done"),
        "failed": len(failed),
        "as_lost_node": sum(one.lost_node for one in failed),
    }


def main(scratch: str, losses: str) -> None:
    folder = Path(scratch)
    (folder / "ray").mkdir()
    os.environ.update((nodes := TwoNodes(folder / "ray")).drivers_environment)
    with ThreadPoolExecutor(1) as pool:
        found = {"slow": _slow(nodes, folder / "slow", pool), "lost": _lost(nodes, folder / "lost", pool, int(losses))}
    (folder / "result.json").write_text(json.dumps(found))


def run_trials(scratch: Path, losses: int) -> Any:
    run_isolated([sys.executable, "-m", __name__, scratch, str(losses)], scratch / "log", {}, seconds_between_samples=3)
    return json.loads((scratch / "result.json").read_text())


def nodes(bench: Bench) -> Iterator[str]:
    found = run_trials(bench.scratch("nodes"), TRIES + 1)
    slow, lost = found["slow"], found["lost"]
    rows = [
        [
            "A worker is stopped",
            slow["finished"],
            f"{slow['started_twice']} started twice, and done after {slow['seconds']:.0f} s",
        ],
        [
            f"Its node is killed {TRIES + 1} times",
            lost["finished"],
            f"{lost['as_lost_node']} of {lost['failed']} failures counted as a lost node",
        ],
    ]
    yield table("Slow and lost nodes", ("fault of one task", "tasks finished, of 2", "how"), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
