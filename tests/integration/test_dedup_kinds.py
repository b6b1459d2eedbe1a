"""Passages, paraphrases and a language model's labels with the real command, Ray, Airflow and S3."""

import json
import os

import pytest

from tests.support.chat_server import ChatServer
from tests.support.commands import command
from tests.support.data import ARTICLES, Dataset, write_jsonl

KEY = "sk-only-for-this-test"
NOTICE = ARTICLES["en-2"][:300]
TEXTS = [
    "The ferry to the islands leaves the harbour at seven each morning, unless there is thick fog.",
    "Unless the fog is thick, the island ferry departs from the harbour every morning at seven.",
    f"{ARTICLES['de-1']}\n\n{NOTICE}",
    f"{ARTICLES['en-1']}\n\n{NOTICE}",
]


@pytest.mark.thorough
def test_the_dag_on_s3_gives_a_direct_runs_bytes_and_a_connections_key_stands_nowhere(state, bucket, tmp_path):
    write_jsonl(tmp_path / "in" / "a.jsonl", TEXTS)
    recipe = {"input": bucket.upload(tmp_path / "in", "in"), "dedup": {"substring": True, "semantic": True}}

    def run(settings, variables, *flags):
        (tmp_path / "recipe.yaml").write_text(json.dumps(recipe | settings))
        done = command("corpusmill", "run", tmp_path / "recipe.yaml", *flags, env=os.environ | variables)
        assert done.returncode == 0, done.stderr
        assert "from 1 documents" in done.stdout and "Labelled   3 by edu, for 36 tokens" in done.stdout

    with ChatServer() as server:
        recipe["classifiers"] = {
            "edu": {"endpoint": server.endpoint, "model": "m", "prompt": "{text}", "labels": [0, 1]}
        }
        connection = {"AIRFLOW_CONN_MY_LLM": json.dumps({"conn_type": "generic", "password": KEY})}
        cluster = {"env_from_connections": {"OPENAI_API_KEY": "my_llm"}}
        run({"cluster": cluster}, connection, "--output", f"{bucket.url}/out")
        run({}, {"OPENAI_API_KEY": KEY}, "--output", tmp_path / "out", "--direct")
    assert [request["key"] for request in server.requests] == [f"Bearer {KEY}"] * 6
    dataset = Dataset(downloaded := bucket.download("out"))
    files = [file for folder in (downloaded, state) for file in folder.rglob("*") if file.is_file()]
    assert not [file for file in files if KEY.encode() in file.read_bytes()]
    assert dataset.content() == Dataset(tmp_path / "out").content()
    assert dataset.reasons == {"a.jsonl:2": "semantic_duplicate"}
    assert dataset.documents["a.jsonl:4"]["text"] == ARTICLES["en-1"]
