"""The bundled mix, as the manual walks through it."""

import json

import pytest
from tokenizers import Tokenizer

from corpusmill.recipe.bundled import demo_recipe
from corpusmill.recipe.loading import read_settings
from corpusmill.store.models import fetch_from_hub
from tests.support.commands import command
from tests.support.data import ROOT, Dataset, need


def corpusmill(*arguments):
    done = command("corpusmill", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_megatrons_reader_opens_the_examples_mix(tmp_path):
    need((ROOT / ".tools" / "readers").exists(), "the readers are missing; run `make token-readers`")
    corpusmill("run", "mix_demo", "--output", tmp_path, "--direct")
    dataset = Dataset(tmp_path)
    assert {row["name"]: row["documents"]["kept"] for row in dataset.report["sources"]} == {
        "papers": 4,
        "code": 5,
        "chats": 8,
        "web": 9,
    }
    assert "code_max_line_length is" in corpusmill("explain", tmp_path, "web/table.min.js:1")
    assert "Mix " in corpusmill("explain", tmp_path, "silt.pdf:1")

    done = command("python", ROOT / "tests/support/token_readers.py", "megatron", *dataset.path.glob("mix/train/*.bin"))
    sequences, (rows, _) = json.loads(done.stdout), dataset.mix()
    assert max(map(len, sequences)) == 256
    assert [id for sequence in sequences for id in sequence] == [id for row in rows for id in row["ids"]]
    gpt2, documents = (
        Tokenizer.from_file(fetch_from_hub("openai-community/gpt2", "tokenizer.json")).compile(),
        dataset.documents,
    )
    for row in rows:
        said = gpt2.decode([id for id, counts in zip(row["ids"], row["mask"], strict=True) if counts])
        document = documents[row["id"]]
        # gpt2 joins a space to the word after it.
        assert said == (" " + document["messages"][-1]["content"] if document["messages"] else document["text"])


@pytest.mark.thorough
def test_the_dag_on_s3_gives_a_direct_runs_bytes_and_so_does_a_takedown(state, bucket, tmp_path):
    settings = read_settings(demo_recipe("mix_demo"))
    uploaded = bucket.upload(demo_recipe().parent / "mix_sample", "in")
    (tmp_path / "recipe.yaml").write_text(json.dumps(settings).replace("mix_sample", uploaded))
    corpusmill("run", tmp_path / "recipe.yaml", "--output", f"{bucket.url}/out")
    corpusmill("run", "mix_demo", "--output", tmp_path / "out", "--direct", "--workers", 1)
    assert Dataset(bucket.download("out")).content() == Dataset(tmp_path / "out").content()

    (tmp_path / "ids").write_text("ferry.html:1\nfog.pdf:1\n")
    for output in (f"{bucket.url}/out", tmp_path / "out"):
        assert "2 documents fewer" in corpusmill("forget", output, "--ids", tmp_path / "ids", "--purge")
    on_s3 = Dataset(bucket.download("out"))
    assert on_s3.content() == Dataset(tmp_path / "out").content()
    assert {name.partition("/")[0] for name in bucket.files("out/datasets")} == {on_s3.path.name}
