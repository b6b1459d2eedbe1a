"""Runs Airflow's components for `corpusmill ui`, and ends all that they started when one ends or the parent does."""

import os
import select
import subprocess
import sys
from urllib.parse import urlsplit

from corpusmill.clusters.processes import adopt_orphans, end_descendants


def _components() -> list[list[str]]:
    """`airflow standalone` would serve task logs on every interface."""
    tasks_port = urlsplit(os.environ["AIRFLOW__CORE__EXECUTION_API_SERVER_URL"]).port
    return [
        # Apart, or they deadlock on SQLite: the UI's audit log waits for the write lock inside the event loop,
        # which a task's request needs in order to commit and give that lock up.
        ["api-server", "--apps", "core"],
        ["api-server", "--apps", "execution", "--port", str(tasks_port)],
        ["dag-processor"],
        ["scheduler", "--skip-serve-logs"],
        ["triggerer", "--skip-serve-logs"],
    ]


def _run_until_one_ends(*commands: list[str]) -> bool:
    """Says whether the parent is still there and the command that ended succeeded."""
    running = [
        subprocess.Popen([sys.executable, "-P", "-m", "airflow", *command], stdin=subprocess.DEVNULL)
        for command in commands
    ]
    while all(process.poll() is None for process in running):
        if select.select([sys.stdin], [], [], 0.2)[0]:
            return False
    return not any(process.returncode for process in running)


def main() -> None:
    adopt_orphans()
    try:
        if _run_until_one_ends(["db", "migrate"]):
            _run_until_one_ends(*_components())
    finally:
        end_descendants(grace=8)


if __name__ == "__main__":
    main()
