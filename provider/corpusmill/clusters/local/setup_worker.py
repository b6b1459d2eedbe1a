"""Starts a local Ray's worker processes sooner than Ray's script of the same name, by which the raylet knows it.

Ray's imports all of Ray only to set some variables, and then starts another Python that imports it again.
"""

import argparse
import json
import os
import runpy
import sys
from pathlib import Path
from typing import Any

# Ray sets these for the process that supervises a job. A user's worker can have the first two, but not three vendors'.
_OF_A_SUPERVISOR = {
    "RAY_worker_niceness",
    *(f"RAY_EXPERIMENTAL_NOSET_{devices}_VISIBLE_DEVICES" for devices in ("CUDA", "CN", "ASCEND_RT")),
}
# Ray imports these if it can. They are half of a supervisor's start, and it runs no code but Ray's.
_UNUSED_BY_A_SUPERVISOR = ("aiohttp", "pyarrow", "starlette")


def _only_sets_rays_variables(context: dict[str, Any]) -> bool:
    """Others, such as PYTHONPATH, may have to be set before Python starts."""
    others = {name: value for name, value in context.items() if value and name != "env_vars"}
    return others in ({}, {"py_executable": sys.executable}) and all(
        name.startswith("RAY_") and "$" not in value for name, value in context.get("env_vars", {}).items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--serialized-runtime-env-context", dest="context", type=json.loads, default={})
    parser.add_argument("--language")
    given, command = parser.parse_known_args()
    if given.language != "PYTHON" or command[0].startswith("-") or not _only_sets_rays_variables(given.context):
        os.execv(sys.executable, [sys.executable, "-P", "-m", "ray._private.workers.setup_worker", *sys.argv[1:]])
    variables = given.context.get("env_vars", {})
    os.environ.update(variables)
    if variables.keys() >= _OF_A_SUPERVISOR:
        sys.modules.update(dict.fromkeys(_UNUSED_BY_A_SUPERVISOR))  # type: ignore[arg-type]
    sys.argv = command
    sys.path[:] = [folder for folder in sys.path if Path(folder) != Path(__file__).resolve().parent]
    runpy.run_path(command[0], run_name="__main__")


if __name__ == "__main__":
    main()
