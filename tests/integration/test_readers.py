"""What a run publishes, opened by others' readers."""

import datetime as dt
import json
from decimal import Decimal

import datasets
import duckdb
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from tokenizers import Tokenizer

from corpusmill.store.models import fetch_from_hub
from tests.support.commands import command
from tests.support.data import ARTICLES, ROOT, need, write_jsonl

TEXTS = {id: ARTICLES[id] for id in ("de-1", "de-2", "en-1", "en-2", "ja-1")}


@pytest.mark.parametrize("form", ["parquet", "jsonl", "jsonl.gz", "jsonl.zst"])
def test_pyarrow_duckdb_and_datasets_open_the_documents(mill, tmp_path, monkeypatch, form):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    # German comes first, and has neither these fields nor a toxicity score.
    write_jsonl(mill.input / "a.jsonl", [{"id": id, "text": TEXTS[id]} for id in ("de-1", "de-2", "ja-1")])
    fields = {
        "meta": [{"tags": ["a"], "rank": 1}, None],
        "seen": pa.array([dt.datetime(2026, 12, 25), None], pa.timestamp("ns")),
        "price": [Decimal("1.50"), None],
        "score": [float("nan"), 0.5],
        "grid": [[[1.5], []], None],
        "raw": [b"\xff", None],
    }
    if form != "parquet":  # `datasets` has no type for Parquet's maps.
        fields["counts"] = pa.array([[(1, "one")], None], pa.map_(pa.int64(), pa.string()))
    pq.write_table(
        pa.table({"id": ["en-1", "en-2"], "text": [TEXTS["en-1"], TEXTS["en-2"]], **fields}), mill.input / "b.parquet"
    )
    documents = mill.curate(language=True, toxicity=True, output_format=form).path / "documents"
    files = sorted(documents.glob(f"*/*.{form}"))
    # Over many JSON files, pyarrow would hold all to the types of the first.
    tables = [pq.read_table(documents)] if form == "parquet" else map(pyarrow.json.read_json, files)
    read = {
        "pyarrow": [row for table in tables for row in table.to_pylist()],
        "duckdb": duckdb.sql(f"from '{documents}/*/*.{form}'").to_arrow_table().to_pylist(),
        "datasets": datasets.load_dataset(str(documents.parent), cache_dir=tmp_path / "cache")["train"].to_list(),
    }
    for reader, rows in read.items():
        assert {row["id"]: row["text"] for row in rows} == TEXTS, reader
        assert [row["toxicity_score"] is None for row in rows] == [True, True, False, False, True], reader
        assert rows[2]["meta"] == {"tags": ["a"], "rank": 1}, reader
        if (reader, form) != ("datasets", "parquet"):
            assert [row["language"] for row in rows] == [id[:2] for id in TEXTS], reader


@pytest.mark.parametrize(("form", "suffix"), [("megatron", "bin"), ("datatrove", "ds")])
@pytest.mark.parametrize("end_id", [50256, 70_000])
def test_the_trainers_own_readers_get_the_text_back(mill, tmp_path, form, suffix, end_id):
    need((ROOT / ".tools" / "readers").exists(), "the readers are missing; run `make token-readers`")
    gpt2 = fetch_from_hub("openai-community/gpt2", "tokenizer.json")
    widened = json.loads(gpt2.read_bytes())
    widened["model"]["vocab"] |= {f"<{id}>": id for id in range(50257, end_id + 1)}
    (tmp_path / "tokenizer.json").write_text(json.dumps(widened))
    write_jsonl(mill.input / "a.jsonl", TEXTS.values())
    end = {"eos_token": f"<{end_id}>"} if end_id > 50256 else {}
    tokenize = {"tokenizer": tmp_path / "tokenizer.json", "format": form, "shuffle_seed": 3, **end}
    dataset = mill.curate(language=True, tokenize=tokenize)
    files = sorted(dataset.path.glob(f"tokens/*/*.{suffix}"))
    done = command("python", ROOT / "tests" / "support" / "token_readers.py", form, *files)
    assert done.returncode == 0, done.stderr
    decoder = Tokenizer.from_file(gpt2).compile()
    found = [(decoder.decode(ids[:-1]), ids[-1]) for ids in json.loads(done.stdout)]
    assert found == [(row["text"], end_id) for row in dataset.rows("documents")]
