import signal
import subprocess
from functools import partial

import pytest
from tokenizers import Tokenizer

import corpusmill
from corpusmill.store.models import fetch_from_hub
from tests.support.commands import BIN, command
from tests.support.data import DEMO_COUNTS, SAMPLE, Dataset, prose, write_jsonl
from tests.support.waiting import processes_in, until


@pytest.mark.thorough
def test_the_demo_through_airflow_on_s3_equals_a_direct_run_on_disk(state, bucket, tmp_path):
    paths = "--input", bucket.upload(SAMPLE, "in"), "--output", f"{bucket.url}/out"
    done = command("corpusmill", "run", "demo", *paths)
    assert done.returncode == 0, done.stderr
    assert processes_in(state) == []
    dataset = Dataset(bucket.download("out"))
    assert dataset.report["documents"] == DEMO_COUNTS
    assert [line.split()[:2] for line in done.stdout.splitlines() if line[:4] in ("Read", "Kept")] == [
        ["Read", "40"],
        ["Kept", "29"],
    ]
    assert f"{bucket.url}/out/datasets/{dataset.path.name}" in done.stdout
    assert len(done.stderr.splitlines()) == 1 + len(dataset.report["stages"])
    gpt2 = Tokenizer.from_file(fetch_from_hub("openai-community/gpt2", "tokenizer.json")).compile()
    assert [gpt2.decode(ids[:-1]) == text for text, ids in dataset.texts_and_tokens()] == [True] * 29

    assert command("corpusmill", "run", "demo", "--direct", "--output", tmp_path / "direct").returncode == 0
    assert Dataset(tmp_path / "direct").content() == dataset.content()


@pytest.mark.thorough
def test_workers_change_nothing_and_a_second_run_reuses_every_stage(state, tmp_path):
    for number in range(8):
        texts = [prose("everywhere"), *(prose(seed) for seed in range(number * 30, number * 30 + 40))]
        write_jsonl(tmp_path / "in" / f"{number}.jsonl", texts)
    recipe = {"input": [tmp_path / "in", SAMPLE], "output": tmp_path / "one"}
    first = corpusmill.run(recipe, workers=1)
    corpusmill.run({**recipe, "output": tmp_path / "four", "cluster": {"always_ray": True}}, workers=4)
    assert Dataset(tmp_path / "one").content() == Dataset(tmp_path / "four").content()
    copies = [row for row in Dataset(tmp_path / "four").rows("documents") if row["text"] == prose("everywhere")]
    assert [(row["id"], row["duplicate_count"]) for row in copies] == [("0.jsonl:1", 7)]
    again = corpusmill.run(recipe, workers=2)
    assert again["dataset"] == first["dataset"]
    assert [stage["reused"] for stage in first["stages"] + again["stages"]] == [False] * 10 + [True] * 10


@pytest.mark.thorough
def test_a_mistake_that_a_stage_finds_gets_one_message(state, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", ["x", {"text": None}])
    done = command("corpusmill", "run", "--input", "a.jsonl", "--output", "out", cwd=tmp_path)
    assert done.returncode == 2
    assert [line.split()[0] for line in done.stderr.splitlines()] == ["Starting", "plan", "Error:"]
    assert "1 of 2 records are unreadable" in done.stderr


@pytest.mark.thorough
@pytest.mark.parametrize(("how", "mode"), [(signal.SIGINT, []), (signal.SIGKILL, []), (signal.SIGINT, ["--direct"])])
def test_an_interrupted_run_leaves_no_process(state, tmp_path, how, mode):
    (tmp_path / "recipe.yaml").write_text(f"{{input: {SAMPLE}, output: out, cluster: {{always_ray: true}}}}")
    arguments = [BIN / "corpusmill", "run", tmp_path / "recipe.yaml", *mode]
    # A shell's background job would pass on that it ignores Ctrl-C.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c) as run:
        until(lambda: list(state.glob("*/endpoint.json")))
        run.send_signal(how)
        assert "Traceback" not in run.communicate()[1]
    assert run.returncode != 0
    until(lambda: not processes_in(state))
