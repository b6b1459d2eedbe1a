"""Runs Ray's script of the same name, which is a worker's whole life, in a fork if there is a fork server."""

import os
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path


def main() -> None:
    ray = find_spec("ray")
    assert ray and ray.origin
    sys.argv[0] = str(Path(ray.origin).parent / "_private" / "workers" / "default_worker.py")
    # Our modules' names must not hide a user's.
    sys.path[:] = [folder for folder in sys.path if Path(folder) != Path(__file__).resolve().parent]
    # A job may name another Python, which need not have this package. `setup_worker` then removes the variable.
    if "CORPUSMILL_FORK_SERVER" in os.environ:
        from corpusmill.clusters.local.forks import continue_in_a_fork

        continue_in_a_fork()
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
