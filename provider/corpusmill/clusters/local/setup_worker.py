"""Starts a local Ray's worker processes sooner than Ray's script of the same name, by which the raylet knows it.

Ray's imports all of Ray only to set some variables, and then starts another Python that imports it again.
"""

import argparse
import json
import os
import runpy
import sys
from typing import Any

from corpusmill.clusters.local import forks

# Ray sets these for the process that supervises a job. A user's worker can have the first two, but not three vendors'.
_OF_A_SUPERVISOR = {
    "RAY_worker_niceness",
    *(f"RAY_EXPERIMENTAL_NOSET_{devices}_VISIBLE_DEVICES" for devices in ("CUDA", "CN", "ASCEND_RT")),
}
# Ray imports these if it can. They are half of an unforked supervisor's start, and it runs no code but Ray's.
_UNUSED_BY_A_SUPERVISOR = ("aiohttp", "pyarrow", "starlette")


def _only_sets_rays_variables(context: dict[str, Any]) -> bool:
    """Others may have to be set before Python starts, or before a library is imported."""
    others = {name: value for name, value in context.items() if value and name != "env_vars"}
    return others in ({}, {"py_executable": sys.executable}) and set(context.get("env_vars", ())) <= _OF_A_SUPERVISOR


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--serialized-runtime-env-context", dest="context", type=json.loads, default={})
    parser.add_argument("--language")
    given, command = parser.parse_known_args()
    if given.language != "PYTHON" or command[0].startswith("-") or not _only_sets_rays_variables(given.context):
        os.environ.pop(forks.SOCKET_VARIABLE, None)  # A fork would not start in that environment.
        os.execv(sys.executable, [sys.executable, "-P", "-m", "ray._private.workers.setup_worker", *sys.argv[1:]])
    variables = given.context.get("env_vars", {})
    os.environ.update(variables)
    sys.argv = command
    if variables.keys() == _OF_A_SUPERVISOR:
        sys.modules.update(dict.fromkeys(_UNUSED_BY_A_SUPERVISOR))  # type: ignore[arg-type]
    runpy.run_path(command[0], run_name="__main__")


if __name__ == "__main__":
    main()
