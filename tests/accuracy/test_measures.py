"""The benchmarks' own instruments."""

import subprocess
import sys

import pyarrow as pa
import pytest

from benchmarks.accuracy.duplicates import Verdict, judge
from benchmarks.accuracy.jaccard import similarities
from benchmarks.inputs import recombined
from benchmarks.isolation import run_isolated
from tests.support.data import ARTICLES, need, words


def test_similarity_follows_the_definition():
    texts = ["A b, c d e f", "a b c d e x", "東京へ行くよ", "東京へ行くね", "", "cat", "Cat!"]
    found = similarities(texts, 0.1).todok()
    assert {pair: value for pair, value in found.items() if pair[0] < pair[1]} == {
        (0, 1): 1 / 3,
        (2, 3): 1 / 3,
        (5, 6): 1,
    }


def test_a_wrong_removal_and_a_missed_pair_both_show():
    base = words(1, 104)
    texts = [" ".join(base), " ".join(base), " ".join(base[:54])]
    assert judge("abc", similarities(texts, 0.1), {"c": "a"}) == Verdict(1, 1, 0.5, 1, 1)


def test_generated_text_is_repeatable_and_of_the_size_asked_for():
    texts = [text for id, text in ARTICLES.items() if id.startswith("en")]
    documents = pa.table({"text": texts, "source": ["s"] * len(texts), "lang": ["en"] * len(texts)})
    first, second = (pa.concat_tables(recombined(documents, 50_000))["text"].to_pylist() for _ in range(2))
    assert first == second
    assert 50_000 <= len("".join(first).encode()) < 53_000
    assert len(set(first) - set(texts)) > 0.9 * len(first)


@pytest.fixture
def isolated(tmp_path):
    need(subprocess.run(["unshare", "-rnpf", "--mount-proc", "ip", "link"]).returncode == 0, "needs unshare and ip")
    return lambda code, **options: run_isolated([sys.executable, "-c", code], tmp_path / "log", {}, **options)


def test_a_daemon_that_nobody_waits_for_is_counted_and_has_no_network(isolated):
    code = """
import os, socket, time
assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en"))] == []
assert len(open("/proc/net/route").readlines()) <= 1
done, tell = os.pipe()
if os.fork() == 0:
    if os.fork() == 0:
        while time.process_time() < 1: pass
        os.write(tell, b"x")
        time.sleep(600)
    os._exit(0)
os.read(done, 1)
time.sleep(1)
"""
    assert isolated(code).cpu_seconds > 0.5


def test_the_memory_cap_and_a_failure_end_the_benchmark(isolated):
    with pytest.raises(RuntimeError, match="the cap is 50,000,000"):
        isolated("import time; held = b'x' * 100_000_000; time.sleep(600)", memory_cap=50_000_000)
    with pytest.raises(RuntimeError, match="ended with code 3"):
        isolated("raise SystemExit(3)")
