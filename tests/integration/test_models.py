"""Models on a real Ray: pools of actors, Ray Serve, and llama.cpp's server. The GPU is one that Ray only counts."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from corpusmill.clusters.http import UnreachableError
from corpusmill.clusters.jobs_api import JobsClient
from corpusmill.clusters.local.launch import prepare_head
from tests.support.commands import BIN, command
from tests.support.data import ARTICLES, ROOT, Dataset, write_jsonl
from tests.support.llama_server import MODEL, llama_server
from tests.support.waiting import until

pytestmark = pytest.mark.thorough
OFF = dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity", "tokenize"], False)
KEY = "sk-only-for-this-test"


@pytest.fixture(scope="module")
def ray():
    """Its dashboard's address and its head process. It has four logical cores and one logical GPU."""
    with tempfile.TemporaryDirectory(prefix="cm", dir="/tmp") as folder:
        start, environment, address = prepare_head(Path(folder), "token", 4)
        environment |= {"PYTHONPATH": str(ROOT)}
        head = psutil.Popen([*start, "--num-gpus=1"], env=environment, stdout=subprocess.DEVNULL)

        def is_up():
            with suppress(UnreachableError):
                return JobsClient(address, "token").version()

        try:
            until(is_up)
            yield address, head
        finally:
            for process in [*head.children(recursive=True), head]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            head.wait()


def test_actors_share_a_gpu_last_for_many_calls_and_are_replaced(ray, tmp_path):
    jobs = JobsClient(ray[0], "token")
    jobs.submit("actors", f"{sys.executable} -m tests.support.actor_job {tmp_path}")
    until(lambda: jobs.status("actors").ended)
    assert jobs.status("actors").succeeded, jobs.log("actors")
    outcomes = json.loads(jobs.log("actors").splitlines()[-1])
    outcomes.remove("ActorDiedError")
    assert len(outcomes) == 12 and len(actors := set(map(tuple, outcomes))) == 2
    assert {actor[1:] for actor in actors} == {("0", 0.5)}


def replicas(head):
    found = []
    for process in head.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [process] if "ServeReplica" in " ".join(process.cmdline()) else []
    return found


def applications(address):
    answer = httpx.get(f"{address}/api/serve/applications/", headers={"Authorization": "Bearer token"}, timeout=60)
    return [one["status"] for one in answer.json()["applications"].values()]


def test_a_served_model_labels_listens_on_loopback_and_goes_even_if_its_job_is_killed(ray, tmp_path):
    (address, head), countries = ray, {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo"}
    write_jsonl(tmp_path / "in" / "a.jsonl", [*countries, "word " * 9000])
    prompt = "What is the capital of {text}? Answer with one word."
    llm = {"kind": "llm", "serve": True, "model": MODEL, "prompt": prompt, "labels": list(countries.values())}
    recipe = OFF | {"input": "in", "output": "out", "cluster": {"kind": "existing", "address": address}}

    def start(**settings):
        classifier = llm | {"replicas": 2, "max_characters": 50_000, **settings}
        (tmp_path / "recipe.yaml").write_text(json.dumps(recipe | {"classifiers": {"city": classifier}}))
        arguments = [BIN / "corpusmill", "run", tmp_path / "recipe.yaml", "--direct"]
        return subprocess.Popen(arguments, env=os.environ | {"RAY_AUTH_TOKEN": "token"})

    with start(version="killed") as run:
        until(lambda: run.poll() is not None or (len(replicas(head)) == 2 and "RUNNING" in applications(address)))
        assert run.poll() is None
        processes = head.children(recursive=True)
        [driver] = [one for one in processes if one.cmdline()[1:3] == ["-m", "corpusmill.engine.job"]]
        driver.send_signal(signal.SIGSTOP)
        ports = [port for one in replicas(head) for port in one.net_connections() if port.status == psutil.CONN_LISTEN]
        driver.kill()
    assert len(ports) >= 4 and all(port.laddr.ip.endswith("127.0.0.1") for port in ports), ports
    until(lambda: not replicas(head) and not applications(address))

    assert start().wait() == 0
    dataset = Dataset(tmp_path / "out")
    assert [row["city_label"] for row in dataset.rows("documents")] == [*countries.values(), None]
    assert dataset.report["labelled"][0]["prompt_tokens"] > 3 * 10
    assert not applications(address)


def test_the_example_labels_distils_and_keeps_a_tenth_with_a_real_server(state, tmp_path):
    sentences = [one for id, text in ARTICLES.items() if id.startswith("en-") for one in text.split(". ")]
    write_jsonl(tmp_path / "raw" / "a.jsonl", [one for one in dict.fromkeys(sentences) if len(one.split()) >= 10])
    with llama_server(tmp_path, KEY) as endpoint:
        variables = {"EXAMPLE_DATA": str(tmp_path), "EXAMPLE_SAMPLE": "24", "LLM_ENDPOINT": endpoint}
        variables |= {"OPENAI_API_KEY": KEY, "AIRFLOW_HOME": str(tmp_path / "airflow")}
        variables |= {"AIRFLOW__CORE__LOAD_EXAMPLES": "False", "AIRFLOW__CORE__DAGS_FOLDER": str(tmp_path / "dags")}
        (tmp_path / "dags").mkdir()
        (tmp_path / "dags" / "example.py").write_text((ROOT / "examples" / "label_and_distil.py").read_text())
        for arguments in (["db", "migrate"], ["dags", "test", "label_and_distil"]):
            done = command("airflow", *arguments, env=os.environ | variables)
            assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-2000:]
    [labelled], best = Dataset(tmp_path / "labelled").report["labelled"], Dataset(tmp_path / "best")
    assert (sum(labelled["labels"].values()), labelled["unlabelled"]) == (24, 0) and labelled["prompt_tokens"] > 1000
    assert len(best.documents) == -(-best.report["cutoffs"][0]["ranked"] // 10) > 2
    assert "held-out documents" in done.stdout and KEY not in done.stdout + done.stderr
