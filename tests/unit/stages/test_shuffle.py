import pytest

from corpusmill.stages.publish import shuffling
from tests.support.data import prose, write_jsonl


@pytest.fixture
def filled(mill, monkeypatch):
    monkeypatch.setattr("corpusmill.stages.plan.run.shard_size", lambda size: 3000)
    for file in range(6):
        write_jsonl(mill.input / f"{file}.jsonl", [prose(20 * file + row, 10) for row in range(20)])
    return mill


def test_a_seed_mixes_all_files_and_keeps_each_document_with_its_tokens(filled):
    plain = list(filled.curate(tokenize=True).texts_and_tokens())
    dataset = filled.curate(tokenize={"shuffle_seed": 0})
    assert filled.redone() == ["publish"]
    mixed = list(dataset.texts_and_tokens())
    assert mixed != plain
    assert sorted(mixed) == sorted(plain)
    assert len(list(dataset.path.glob("tokens/*/*.bin"))) > 3
    assert len({row["source_file"] for row in dataset.rows("documents")[:30]}) == 6
    assert list(dataset.documents)[:3] == ["3.jsonl:5", "2.jsonl:15", "2.jsonl:1"]  # The same in every release.
    assert list(filled.curate(tokenize={"shuffle_seed": 1}).texts_and_tokens()) not in (mixed, plain)


def test_a_shard_is_read_by_its_own_block_alone(filled, monkeypatch):
    monkeypatch.setattr(shuffling, "SHARDS_PER_BLOCK", 2)
    dataset = filled.curate(tokenize={"shuffle_seed": 0})
    assert len(dataset.documents) == 120
    assert len({row["source_file"] for row in dataset.rows("documents")[:10]}) <= 2


def test_a_shard_that_is_dealt_nothing_is_left_out(mill, monkeypatch):
    monkeypatch.setattr("corpusmill.stages.plan.run.shard_size", lambda size: 100)
    for file in range(8):
        write_jsonl(mill.input / f"{file}.jsonl", [prose(file, 10)])
    dataset = mill.curate(tokenize={"shuffle_seed": 0})
    assert len(list(dataset.texts_and_tokens())) == 8 > len(list(dataset.path.glob("tokens/*/*.bin")))
