import sys

import pytest

from corpusmill.cli.main import main
from tests.support.data import write_jsonl


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    write_jsonl(tmp_path / "a.jsonl", [{"title": "x"}])
    write_jsonl(tmp_path / "good.jsonl", ["x"])
    (tmp_path / "typo.yaml").write_text("input: a.jsonl\noutput: out\ntokenise: false")
    (tmp_path / "conn.yaml").write_text("input: a.jsonl\noutput: out\ncluster: {kind: existing, conn_id: ray}")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["corpusmill", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run", "Give a recipe, or both --input and --output"),
        ("run nothing.yaml", "Cannot read the recipe"),
        ("run typo.yaml", "did you mean 'tokenize'?"),
        ("validate typo.yaml", "did you mean 'tokenize'?"),
        ("run --input [b]/*.jsonl --output out", "[b]/*.jsonl"),
        ("run --input a.jsonl --output out", "no text column. Its columns are: title"),
        ("run --input a.jsonl good.jsonl --output out", "quote it"),
        ("run --input good.jsonl --output out --workers 0", "at least 1"),
        ("run --input good.jsonl --output a.jsonl/out", "Cannot write"),
        ("run conn.yaml --direct", "Give cluster.address"),
    ],
)
def test_a_mistake_gets_one_message_before_any_cluster(command, line, message):
    code, out, err = command(line)
    assert (code, out, err.count("Error: ")) == (2, "", 1)
    assert message in err


def test_validate_shows_what_would_run(command):
    code, out, _ = command("validate demo")
    assert code == 0
    assert "plan, ingest, exact_dedup, fuzzy_dedup, language, split, annotate, filter, tokenize, publish" in out
