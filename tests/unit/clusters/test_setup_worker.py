import json
import os
import subprocess
import sys

import pytest
from ray._private.accelerators import mlu, npu

from corpusmill.clusters.local import forks, setup_worker

USERS_GPU_WORKER = {"RAY_worker_niceness": "0", "RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}
SUPERVISOR = USERS_GPU_WORKER | {
    mlu.NOSET_CN_VISIBLE_DEVICES_ENV_VAR: "1",
    npu.NOSET_ASCEND_RT_VISIBLE_DEVICES_ENV_VAR: "1",
}
WORKER = """
import json, os, sys
facts = {"arguments": sys.argv[1:], "niceness": os.environ.get("RAY_worker_niceness"), "path": sys.path}
facts["may_fork"] = "CORPUSMILL_FORK_SERVER" in os.environ
print(json.dumps(facts | {"lacks_arrow": sys.modules.get("pyarrow", True) is None, "first": sys.orig_argv[1]}))
"""


@pytest.mark.parametrize(
    ("variables", "is_restarted", "lacks_arrow"),
    [
        (SUPERVISOR, False, True),
        (USERS_GPU_WORKER, False, False),
        (SUPERVISOR | {"PYTHONPATH": "/users/code"}, True, False),
        (USERS_GPU_WORKER | {"RAY_DEDUP_LOGS": "0"}, True, False),
    ],
)
def test_only_a_users_environment_takes_a_second_python(tmp_path, variables, is_restarted, lacks_arrow):
    (script := tmp_path / "worker.py").write_text(WORKER)
    context = json.dumps({"env_vars": variables, "command_prefix": [], "py_executable": sys.executable})
    options = ["--node-id=1", f"--serialized-runtime-env-context={context}", "--language=PYTHON"]
    command = [sys.executable, setup_worker.__file__, script, *options]
    found = json.loads(subprocess.check_output(command, env=os.environ | {forks.SOCKET_VARIABLE: "socket"}))
    assert (found["arguments"], found["niceness"]) == (["--node-id=1"], "0")
    assert (found["first"] == str(script), found["lacks_arrow"]) == (is_restarted, lacks_arrow)
    assert ("/users/code" in found["path"]) == ("PYTHONPATH" in variables)
    assert found["may_fork"] != is_restarted
