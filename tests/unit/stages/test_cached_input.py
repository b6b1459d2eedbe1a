import json
import os
import shutil

import pytest

from corpusmill.errors import UserError
from corpusmill.recipe.fluid import CACHED_VARIABLE
from corpusmill.recipe.loading import parse_recipe
from tests.support.data import write_jsonl

OFF = dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity", "tokenize"], False)


@pytest.mark.parametrize(
    ("copy", "seconds_older", "read"),
    [("cached", 0, "cached"), ("cached", 60, "source"), ("of another size", 0, "source"), (None, 0, "source")],
)
def test_only_a_copy_of_the_last_version_is_read(mill, tmp_path, monkeypatch, copy, seconds_older, read):
    source = write_jsonl(tmp_path / "in" / "a.jsonl", ["source"])
    if copy:
        shutil.copystat(source, file := write_jsonl(tmp_path / "cache" / "a.jsonl", [copy]))
        os.utime(file, (0, source.stat().st_mtime - seconds_older))
    monkeypatch.setenv(CACHED_VARIABLE, json.dumps({str(source.parent): str(tmp_path / "cache")}))
    assert [row["text"] for row in mill.curate(input=source.parent, **OFF).rows("documents")] == [read]


def test_a_cache_that_holds_none_of_the_input_is_refused():
    cluster = {"kind": "kuberay", "image": "w", "cache": {"fluid": {"mount": "s3://crawl/20"}}}
    with pytest.raises(UserError, match="no input lies in a mount"):
        parse_recipe({"input": "s3://crawl/2026", "output": "/out", "cluster": cluster})


def test_a_mount_that_fails_is_passed_over(mill, monkeypatch):
    write_jsonl(mill.input / "a.jsonl", ["source"])
    monkeypatch.setenv(CACHED_VARIABLE, json.dumps({str(mill.input): "/" + "too long" * 99}))
    assert [row["text"] for row in mill.curate().rows("documents")] == ["source"]
