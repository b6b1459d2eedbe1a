import shutil

import pytest
from typer.testing import CliRunner

from corpusmill.cli.main import app
from corpusmill.errors import UserError
from corpusmill.store.folder import Folder
from tests.support.data import ARTICLES, prose, write_jsonl

TEXTS = {"kept": ARTICLES["en-1"], "copy": ARTICLES["en-1"], "short": "The cat sat on the mat with the dog."}


@pytest.fixture
def dataset(mill):
    records = [{"id": id, "text": text} for id, text in TEXTS.items()]
    write_jsonl(mill.input / "a.jsonl", [*records, {"id": "[red]\x1b[2J", "text": ARTICLES["en-2"]}, {"text": 1}])
    return mill.curate(dedup=True, quality=True, max_error_rate=0.5, filter={"word_count": {"min": 30}})


def explain(location, id):
    result = CliRunner().invoke(app, ["explain", str(location), id], catch_exceptions=False)
    return " ".join(result.output.split())


@pytest.mark.parametrize(
    ("id", "said"),
    [
        ("kept", "Fate kept Source a.jsonl, line or row 1"),
        ("copy", "Twin kept, from a.jsonl:1, which was kept"),
        ("short", "word_count is 9, below 30"),
        ("a.jsonl:3", "word_count 9 min 30"),
        ("a.jsonl:5", "unreadable: text_not_a_string"),
        ("[red]\x1b[2J", "Document [red]\\x1b[2J Fate kept"),
    ],
)
def test_each_fate_is_told_without_the_text(mill, dataset, id, said):
    for folder in (dataset.path / "documents", mill.output / "work", mill.input):
        shutil.rmtree(folder)
    assert said in explain(mill.output, id)


def test_a_data_set_without_signals_is_explained_from_narrow_columns(dataset, monkeypatch):
    shutil.rmtree(dataset.path / "signals")
    read_rows, asked = Folder.read_rows, []
    monkeypatch.setattr(Folder, "read_rows", lambda *given: asked.extend(given[3]) or read_rows(*given))
    assert "word_count" in explain(dataset.path, "kept")
    assert "Signals not stored" in explain(dataset.path, "short")
    assert "id" in asked and "text" not in asked


def test_a_wrong_id_or_folder_is_named(mill, dataset):
    with pytest.raises(UserError, match="There is no document 'nobody'"):
        explain(mill.output, "nobody")
    with pytest.raises(UserError, match="Nothing is published in"):
        explain(mill.input, "kept")


def test_of_two_rules_with_one_reason_the_broken_one_is_named(mill):
    write_jsonl(mill.input / "a.jsonl", [{"id": "list", "text": prose(1, 80)}])
    dataset = mill.curate(preset="fineweb2", language=False, quality=True)
    assert dataset.reasons == {"list": "gopher_enough_stop_words"}
    assert "stop_word_count is 0, below 2" in explain(mill.output, "list")
