import pytest

from corpusmill.errors import NoInputError
from tests.support.data import write_jsonl

STAGE = """
import corpusmill

@corpusmill.stage(signals="shouting")
def shouting(batch, least: int = 1):
    return {"shouting": [least] * len(batch)}
"""
REMOTE = "cluster: {kind: existing, address: 'http://127.0.0.1:8265'}"


@pytest.fixture(autouse=True)
def _files(tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [{"title": "x"}])
    write_jsonl(tmp_path / "good.jsonl", ["x"])
    (tmp_path / "typo.yaml").write_text("input: a.jsonl\noutput: out\ntokenise: false")
    copies = "dedup: {exact: false, fuzzy: false}\nfilter: {duplicate_count: {max: 1}}"
    (tmp_path / "copies.yaml").write_text(f"input: a.jsonl\noutput: out\n{copies}")
    (tmp_path / "conn.yaml").write_text("input: a.jsonl\noutput: out\ncluster: {kind: existing, conn_id: ray}")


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
        ("run --input '\x1b[2J\x9b.jsonl' --output out", "/\\x1b[2J\\x9b.jsonl"),
        ("validate copies.yaml", "duplicate_count needs dedup.exact or dedup.fuzzy"),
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


@pytest.fixture
def with_stage(tmp_path, monkeypatch):
    """A run that gets as far as its cluster is skipped there, and says so."""

    def run_direct(*_):
        raise NoInputError("It would have started.")

    monkeypatch.setattr("corpusmill.cli.main.run_direct", run_direct)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "loud_stage.py").write_text(STAGE)
    return lambda *lines: (tmp_path / "r.yaml").write_text("\n".join(["input: good.jsonl", "output: out", *lines]))


@pytest.mark.parametrize("line", ["validate r.yaml", "run r.yaml --direct"])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["stages: absent_module:f"], "cannot be imported"),
        (["stages: {use: 'loud_stage:shouting', settings: {laest: 2}}", REMOTE], "did you mean 'least'?"),
        (["stages: loud_stage:shouting", "filter: {shoutin: {max: 1}}"], "did you mean 'shouting'?"),
    ],
)
def test_a_mistake_in_an_own_stage_is_found_before_any_cluster(command, with_stage, line, settings, message):
    with_stage(*settings)
    code, out, err = command(line)
    assert (code, out) == (2, "")
    assert message in err


def test_a_stage_that_only_a_remote_cluster_may_have_is_left_to_plan(command, with_stage):
    with_stage("stages: absent_module:f", REMOTE)
    code, out, _ = command("validate r.yaml")
    assert code == 0
    assert "will be checked by `plan` on the cluster" in out
    assert command("run r.yaml --direct")[:2] == (0, "Skipped. It would have started.\n")
    with_stage("stages: loud_stage:shouting", REMOTE)
    code, out, _ = command("validate r.yaml")
    assert (code, "will be checked" in out) == (0, False)
