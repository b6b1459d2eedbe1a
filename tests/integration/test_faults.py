import json
import subprocess
import sys

import pytest

from benchmarks.faults.injection import KINDS
from benchmarks.faults.report import run_trials
from benchmarks.runtime import nodes
from benchmarks.s3_server import WEED
from corpusmill.clusters.jobs_api import JobsClient
from tests.support.data import ARTICLES, ROOT, need, prose, write_jsonl
from tests.support.waiting import until


@pytest.mark.thorough
def test_after_a_fault_a_rerun_does_only_the_rest_and_gives_the_same_bytes(tmp_path):
    need(WEED.exists(), "needs an S3 server: `make s3-server` installs one")
    need(subprocess.run(["unshare", "--map-root-user", "--net", "true"]).returncode == 0, "needs a network namespace")
    for number in range(6):
        write_jsonl(
            tmp_path / "in" / f"{number}.jsonl", [prose(seed, 2000) for seed in range(number * 20, number * 20 + 30)]
        )
    settings = {
        "input": tmp_path / "in",
        **dict.fromkeys(["language", "quality", "pii", "toxicity", "tokenize"], False),
    }
    outcomes = run_trials(tmp_path, settings, range(len(KINDS)), longest_outage=3)
    found = {one.fault: (one.is_same, one.redone_pieces, one.saw_half_a_set) for one in outcomes}
    assert found == dict.fromkeys(KINDS, (True, 0, False))


@pytest.mark.thorough
def test_a_stopped_worker_is_overtaken_and_a_lost_node_is_counted_apart(tmp_path):
    need(subprocess.run(["unshare", "--map-root-user", "--net", "true"]).returncode == 0, "needs a network namespace")
    found = nodes.run_trials(tmp_path, losses=1)
    assert (found["slow"]["finished"], found["slow"]["started_twice"]) == (2, 1)
    assert found["lost"] == {"finished": 2, "failed": 1, "as_lost_node": 1}


def test_a_shard_that_keeps_killing_its_worker_fails_the_run_by_name(running_ray, tmp_path):
    for name in ("fine", "poisoned"):
        write_jsonl(tmp_path / "in" / f"{name}.jsonl", [ARTICLES["en-1"], ARTICLES["de-1"]])
    jobs = JobsClient(**running_ray)
    jobs.submit("poisoned", f"{sys.executable} {ROOT}/tests/support/poisoned_job.py {tmp_path}")
    until(lambda: jobs.status("poisoned").ended)
    assert "from poisoned.jsonl:1 to poisoned.jsonl:2, killed its worker 4 times" in jobs.log("poisoned")
    lines = [line for file in tmp_path.glob("out/events/*/language-*") for line in file.read_text().splitlines()]
    events = [event["event"] for event in map(json.loads, lines)]
    assert [events.count(kind) for kind in ("piece_done", "piece_retried", "piece_failed")] == [1, 3, 1]


def test_the_tasks_behind_one_that_fails_do_no_work(running_ray, tmp_path):
    jobs = JobsClient(**running_ray)
    jobs.submit("abandoned", f"{sys.executable} {ROOT}/tests/support/abandoning_job.py {tmp_path}")
    until(lambda: jobs.status("abandoned").ended)
    assert jobs.status("abandoned").succeeded, jobs.log("abandoned")
    assert len(list(tmp_path.iterdir())) < 50
