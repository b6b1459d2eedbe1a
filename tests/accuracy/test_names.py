import pytest

from benchmarks.installs import NAMES_MODEL
from corpusmill.errors import UserError
from tests.support.data import ARTICLES, need, write_jsonl

LETTER = "From her café, Margaret Thompson wrote to ann@example.org about the new bridge over the river in the spring."
REDACTED = LETTER.replace("Margaret Thompson", "<PERSON>").replace("ann@example.org", "<EMAIL_ADDRESS>")


@pytest.fixture
def pii():
    need(NAMES_MODEL.exists(), "run make names-model")
    return {"names": {"en": NAMES_MODEL}}


def test_names_are_redacted_only_on_request_and_only_in_the_models_language(mill, pii):
    write_jsonl(mill.input / "a.jsonl", [{"id": "en", "text": LETTER}, {"id": "de", "text": ARTICLES["de-1"]}])
    assert "Margaret Thompson" in mill.curate(language=True, pii=True).documents["en"]["text"]
    dataset = mill.curate(language=True, pii=pii)
    documents = dataset.documents
    assert (documents["en"]["text"], documents["en"]["pii_count"]) == (REDACTED, 2)
    assert [documents[id]["pii_person_count"] for id in ("en", "de")] == [1, None]
    assert {row["language"]: row["names_searched"] for row in dataset.report["languages"]} == {"en": True, "de": False}
    assert dataset.report["pii"] == {"EMAIL_ADDRESS": 1, "PERSON": 1}
    assert mill.results["publish"]["in_other_languages"] == {"names_searched": 1}


def test_a_long_text_is_searched_to_its_end(mill, pii):
    write_jsonl(mill.input / "a.jsonl", ["\n".join([LETTER] * 120)])
    assert mill.curate(pii=pii).rows("documents")[0]["text"] == "\n".join([REDACTED] * 120)


def test_a_missing_model_fails_the_plan_and_is_not_downloaded(mill, monkeypatch):
    monkeypatch.delattr("spacy.cli.download")
    write_jsonl(mill.input / "a.jsonl", [LETTER])
    with pytest.raises(UserError, match="no_such_model is neither an installed spaCy model nor the folder of one"):
        mill.stages(["plan"], pii={"names": {"en": "no_such_model"}})


def test_a_model_that_knows_no_people_is_refused(mill, tmp_path):
    import spacy

    spacy.blank("en").to_disk(tmp_path / "blank")
    write_jsonl(mill.input / "a.jsonl", [LETTER])
    with pytest.raises(UserError, match="has no label for people"):
        mill.stages(["plan"], pii={"names": {"en": tmp_path / "blank"}})
