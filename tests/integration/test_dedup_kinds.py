"""Passages and paraphrases with the real command, Ray, Airflow and S3."""

import json

import pytest

from tests.support.commands import command
from tests.support.data import ARTICLES, Dataset, write_jsonl

NOTICE = ARTICLES["en-2"][:300]
TEXTS = [
    "The ferry to the islands leaves the harbour at seven each morning, unless there is thick fog.",
    "Unless the fog is thick, the island ferry departs from the harbour every morning at seven.",
    f"{ARTICLES['de-1']}\n\n{NOTICE}",
    f"{ARTICLES['en-1']}\n\n{NOTICE}",
]


@pytest.mark.thorough
def test_the_dag_on_s3_gives_a_direct_runs_bytes(state, bucket, tmp_path):
    write_jsonl(tmp_path / "in" / "a.jsonl", TEXTS)
    recipe = {"input": bucket.upload(tmp_path / "in", "in"), "dedup": {"substring": True, "semantic": True}}
    (tmp_path / "recipe.yaml").write_text(json.dumps(recipe))
    for flags in (["--output", f"{bucket.url}/out"], ["--output", tmp_path / "out", "--direct"]):
        done = command("corpusmill", "run", tmp_path / "recipe.yaml", *flags)
        assert done.returncode == 0, done.stderr
        assert "bytes of repeated passages, from 1 documents" in done.stdout
    dataset = Dataset(bucket.download("out"))
    assert dataset.content() == Dataset(tmp_path / "out").content()
    assert dataset.reasons == {"a.jsonl:2": "semantic_duplicate"}
    assert dataset.documents["a.jsonl:4"]["text"] == ARTICLES["en-1"]
