"""What a real S3 server and a real read-only disk do to a run. The stages run in this process."""

import shutil
import subprocess
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.request_log import request_log
from corpusmill.stages.plan.early_checks import check_paths
from corpusmill.store import models, systems
from corpusmill.store.files import ListedFile
from corpusmill.store.outages import OutageError
from tests.support.commands import BIN
from tests.support.data import Dataset, need, write_jsonl

STAGES = ["plan", "ingest", "split", "filter", "publish"]


def texts(bucket):
    return [row["text"] for row in Dataset(bucket.download("out")).rows("documents")]


def test_an_object_of_the_same_size_and_time_is_read_again(mill, bucket, monkeypatch):
    # The server's clock has whole seconds, and a test cannot be sure to stay within one.
    monkeypatch.setattr("corpusmill.store.listing.ListedFile", lambda *given: ListedFile(*given[:3], modified=0))
    for text in ("old", "new"):
        write_jsonl(mill.input / "a.jsonl", [text])
        mill.stages(STAGES, input=bucket.upload(mill.input, "in"), output=f"{bucket.url}/out")
        assert texts(bucket) == [text]
    mill.stages(STAGES, input=f"{bucket.url}/in", output=f"{bucket.url}/out")
    assert mill.calls == []


def test_a_glob_takes_a_folder_that_spark_wrote(mill, bucket):
    pq.write_table(pa.table({"text": ["a"]}), mill.input / "a.parquet")
    pq.write_to_dataset(pa.table({"text": ["b"], "lang": ["de"]}), mill.input / "b.parquet", ["lang"])
    write_jsonl(mill.input / "other" / "c.jsonl", ["c"])
    rows = mill.curate(input=f"{bucket.upload(mill.input, 'in')}/*.parquet").rows("documents")
    assert [(row["text"], row["lang"]) for row in rows] == [("a", None), ("b", "de")]


@pytest.mark.parametrize("name", ["", "/tokenizer.json"])
def test_a_tokenizer_may_be_on_s3(mill, bucket, tmp_path, name):
    (folder := tmp_path / "tokenizer").mkdir()
    shutil.copy(models.fetch("hf://openai-community/gpt2/tokenizer.json"), folder / "tokenizer.json")
    (folder / "tokenizer_config.json").write_text('{"eos_token": "!"}')
    write_jsonl(mill.input / "a.jsonl", ["Hello"])
    dataset = mill.curate(tokenize={"tokenizer": bucket.upload(folder, "tokenizer") + name})
    assert list(dataset.texts_and_tokens()) == [("Hello", [15496, 0])]


@pytest.fixture
def busy(mill, bucket, monkeypatch):
    """Runs the stages behind a server that answers 503 to the first so many requests of a kind."""
    write_jsonl(mill.input / "a.jsonl", ["one"])
    paths = {"input": bucket.upload(mill.input, "in"), "output": f"{bucket.url}/out"}
    # The client's own tries would only add seconds.
    monkeypatch.setattr(systems, "_S3_ATTEMPTS", 1)

    def run(method, path, times, **settings):
        refused = count()

        def is_refused(request):
            return request.method == method and path in request.path and next(refused) < times

        with request_log(bucket.server.port, is_refused) as (port, _):
            monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{port}")
            check_paths(mill.recipe(**paths))
            mill.stages(STAGES, **paths, **settings)
        return next(refused)

    return run


@pytest.mark.parametrize(("method", "path"), [("HEAD", "/in"), ("GET", "/in/a.jsonl"), ("PUT", "/work/ingest/")])
def test_a_run_outlasts_a_server_that_answers_503(bucket, busy, method, path):
    assert busy(method, path, 2) > 2
    assert texts(bucket) == ["one"]


def test_it_gives_up_when_the_recipe_says(busy):
    with pytest.raises(OutageError, match="storage_timeout"):
        busy("PUT", "/work/ingest/", 1000, storage_timeout=0.5)


def test_a_read_only_output_is_refused_before_ray_starts_and_can_still_be_explained(mill):
    isolated = ["unshare", "--map-root-user", "--mount", "--net", "bash", "-c"]
    need(subprocess.run([*isolated, "true"]).returncode == 0, "needs a mount namespace")
    write_jsonl(mill.input / "a.jsonl", [{"id": "one", "text": "a"}])
    mill.curate()
    script = """mount --bind -o ro "$1" "$1"
        "$0" run --direct --input "$2" --output "$1"; echo "run: $?"
        "$0" explain "$1" one"""
    ended = subprocess.run(
        [*isolated, script, BIN / "corpusmill", mill.output, mill.input], capture_output=True, text=True
    )
    assert ended.stderr == f"Error: Cannot write to {mill.output}: Read-only file system\n"
    assert ended.stdout.splitlines()[:3] == ["run: 2", "Document  one", "Fate      kept"]
