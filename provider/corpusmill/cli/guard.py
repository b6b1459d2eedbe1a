"""Runs Airflow's components for `corpusmill ui`, and ends all that they started when one ends or the parent does."""

import select
import subprocess
import sys

from corpusmill.clusters.processes import adopt_orphans, end_descendants

# `airflow standalone` would serve task logs on every interface.
_COMPONENTS = (
    ["api-server"],
    ["dag-processor"],
    ["scheduler", "--skip-serve-logs"],
    ["triggerer", "--skip-serve-logs"],
)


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
            _run_until_one_ends(*_COMPONENTS)
    finally:
        end_descendants(grace=8)


if __name__ == "__main__":
    main()
