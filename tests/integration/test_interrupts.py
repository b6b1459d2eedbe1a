"""SIGTERM to a run that is in the middle of a stage."""

import json
import os
import signal
import subprocess
import sys

import pytest

from corpusmill.clusters.jobs_api import JobsClient
from corpusmill.engine.cleaning import clean
from tests.support.commands import BIN
from tests.support.data import ARTICLES, ROOT, write_jsonl
from tests.support.gate import Gate
from tests.support.waiting import processes_in, until

WAYS = {
    "direct": [BIN / "corpusmill", "run", "recipe.yaml", "--direct"],
    "airflow": [BIN / "corpusmill", "run", "recipe.yaml"],
    "python": [sys.executable, "-c", "import corpusmill; corpusmill.run('recipe.yaml')"],
}
OFF = dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity", "tokenize"], False)
thorough = pytest.mark.thorough


@pytest.mark.parametrize(
    ("way", "kind"),
    [
        ("direct", "existing"),
        ("python", "existing"),
        ("direct", "processes"),
        ("python", "processes"),
        pytest.param("direct", "local", marks=thorough),
        pytest.param("airflow", "local", marks=thorough),
        pytest.param("airflow", "existing", marks=thorough),
    ],
)
def test_it_leaves_no_job_process_or_lease_and_a_rerun_resumes(state, running_ray, mill, tmp_path, way, kind):
    write_jsonl(mill.input / "a.jsonl", [ARTICLES["en-1"]])
    gate = Gate(tmp_path / "gate")
    script = f'{sys.executable} {ROOT}/tests/support/gate.py {gate.folder} && cd "$1" && for f in *; do '
    script += """sed 's/^{/{"one": 1, /' "$f" >"$2/$f"; done"""
    settings = {"containers": {"one": {"command": ["sh", "-c", script, "sh"], "format": "jsonl", "signals": "one"}}}
    cluster = {
        "existing": {"kind": kind, "address": running_ray["address"]},
        "local": {"always_ray": True},
        "processes": {},
    }[kind]
    recipe = {"input": "in", "output": "out", "cluster": cluster, **OFF, **settings}
    (tmp_path / "recipe.yaml").write_text(json.dumps(recipe))
    environment = os.environ | {"RAY_AUTH_TOKEN": running_ray["token"]}

    with subprocess.Popen(WAYS[way], cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True) as run:
        try:
            until(lambda: gate.starts or run.poll() is not None)
        finally:
            run.send_signal(signal.SIGTERM)
        said = run.communicate()[1]
    assert (run.returncode, len(gate.starts)) == (-signal.SIGTERM if way == "python" else 130, 1), said
    assert "again to resume." in said.splitlines()[-1] and "Traceback" not in said
    assert processes_in(state) == []
    jobs = JobsClient(**running_ray)._request("GET", "/api/jobs/").json()
    assert [job for job in jobs if "corpusmill" in job["entrypoint"] and not job["end_time"]] == []
    until(lambda: not gate.running and not processes_in(tmp_path))
    clean(str(mill.output), None, everything=False, dry_run=True, force=False)

    gate.open()
    assert len(mill.curate(**settings).documents) == 1
    assert [stage for stage in mill.redone() if stage != "plan"] == ["annotate", "filter", "publish"]
