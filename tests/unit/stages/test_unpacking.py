"""A large compressed file is unpacked once, and its chunks are parsed side by side."""

import gzip

import pytest

from corpusmill.stages.plan import run as plan
from tests.support.data import prose, write_jsonl
from tests.support.inline import Mill


@pytest.fixture
def lines(tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "shard_size", lambda total: 2000)
    return write_jsonl(tmp_path / "a", [prose(n, 30) for n in range(200)]).read_bytes().splitlines(keepends=True)


def fates(mill, content):
    (mill.input / "a.jsonl.gz").write_bytes(content)
    dataset = mill.curate(max_error_rate=0.9)
    documents = [(row["id"], row["text"]) for row in dataset.rows("documents")]
    return documents, [(row["position"], row["reason"]) for row in dataset.rows("errors")]


SAVED = {
    "clean": lambda lines: gzip.compress(b"".join(lines)),
    "on Windows": lambda lines: gzip.compress(b"\xef\xbb\xbf" + b"".join(lines).replace(b"\n", b"\r\n").rstrip()),
    "blank and bad lines": lambda lines: gzip.compress(b"".join([*lines[:90], b"\n\n{\n\xff\n", *lines[90:]])),
    "several members": lambda lines: b"".join(map(gzip.compress, (b"".join(lines[:77]), b"".join(lines[77:])))),
    "cut": lambda lines: gzip.compress(b"".join(lines))[:-5000],
}


@pytest.mark.parametrize("saved", SAVED)
def test_chunks_give_what_one_task_gives(mill, tmp_path, monkeypatch, lines, saved):
    in_chunks = fates(mill, SAVED[saved](lines))
    assert (mill.count("ingest") > 10) == (saved != "cut")
    monkeypatch.setattr(plan, "is_worth_unpacking", lambda *_: False)
    assert in_chunks == fates(Mill(tmp_path / "whole"), SAVED[saved](lines))
    assert len(in_chunks[0]) > 100
