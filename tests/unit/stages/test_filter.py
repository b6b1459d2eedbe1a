import functools
import http.server
import threading

import pytest

from corpusmill.errors import UserError
from tests.support.data import ARTICLES, DEMO_COUNTS, SAMPLE, write_jsonl

EVERYTHING = dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity"], True)


def write(mill, *ids, **texts):
    records = [{"id": id, "text": text} for id, text in ({id: ARTICLES[id] for id in ids} | texts).items()]
    write_jsonl(mill.input / "a.jsonl", records)


def test_the_default_preset_drops_what_is_planted_in_the_sample_and_nothing_else(mill):
    dataset = mill.curate(input=SAMPLE, max_error_rate=0.05, **EVERYTHING)
    assert dataset.report["documents"] == DEMO_COUNTS
    assert dataset.reasons == {
        "copy-of-en-2": "exact_duplicate",
        "copy-of-ja-1": "exact_duplicate",
        "edit-of-en-1": "near_duplicate",
        "edit-of-zh-1": "near_duplicate",
        "junk-short": "too_short",
        "junk-numbers": "too_few_letters",
        "junk-repeated": "repeated_lines",
        "junk-garbled": "garbled",
        "junk-blank": "empty",
        "abuse": "toxic",
    }
    documents = dataset.documents
    assert {id for id, text in ARTICLES.items() if documents[id]["text"] != text} == {"en-7", "en-8", "de-2", "ja-2"}
    assert {id[:2] for id, row in documents.items() if row["toxicity_score"] is not None} == {"en"}
    assert [row["language"] for row in dataset.report["languages"] if row["toxicity_scored"]] == ["en"]
    unscored = sum(row["toxicity_score"] is None for row in documents.values())
    assert mill.results["publish"]["in_other_languages"] == {"toxicity_scored": unscored}


@pytest.mark.parametrize("language", [True, False])
def test_english_rules_judge_only_english(mill, language):
    no_stop_words = "Morning trains leave early; evening buses return later, carrying tired people home. " * 2
    write(mill, "ja-1", "ru-1", "th-1", english=no_stop_words)
    bounds = {"word_count": {"min": 5}, "letter_word_fraction": {"min": False}}
    dataset = mill.curate(language=language, quality={"rules": "gopher"}, filter=bounds)
    assert dataset.reasons == {"english": "gopher_enough_stop_words"}


def test_bounds_by_language(mill):
    write(mill, "en-2", "de-1")
    bounds = {"word_count": {"max": 20, "languages": {"de": {"max": 500}}}}
    assert mill.curate(language=True, quality=True, filter=bounds).reasons == {"en-2": "word_count_above_max"}


def test_languages_to_keep(mill):
    write(mill, "en-1", "de-1", mixed=ARTICLES["de-2"] + " " + ARTICLES["fr-2"])
    dataset = mill.curate(language={"keep": ["de", "fr"], "min_score": 0.9})
    assert dataset.reasons == {"en-1": "language_not_kept", "mixed": "language_uncertain"}
    with pytest.raises(UserError, match="unknown code 'english'"):
        mill.stages(["plan"], language={"keep": "english"})


@pytest.mark.parametrize(
    ("action", "texts"), [("redact", ["Ask <EMAIL_ADDRESS>"]), ("annotate", ["Ask a@example.org"]), ("drop", [])]
)
def test_pii_actions(mill, action, texts):
    write(mill, mail="Ask a@example.org")
    assert [row["text"] for row in mill.curate(pii={"action": action}).rows("documents")] == texts


def test_a_fasttext_language_model_by_url_is_fetched_once(mill, language_model, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HOME", str(tmp_path / "cache"))
    write(mill, "en-1", "de-1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=language_model.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        language = {"model": f"http://127.0.0.1:{server.server_port}/model.bin"}
        documents = mill.curate(language=language).documents
    assert {id: row["language"] for id, row in documents.items()} == {"en-1": "en", "de-1": "de"}
    mill.curate(language=language)
    assert mill.redone() == []


def test_a_fasttext_toxicity_model(mill, train_fasttext):
    model = train_fasttext([("rude", "grr snarl hiss"), ("kind", ARTICLES["en-2"])])
    write(mill, "en-2", rude="grr snarl\nhiss grr")
    assert mill.curate(toxicity={"model": model, "label": "rude"}).reasons == {"rude": "toxic"}
    with pytest.raises(UserError, match="unknown label 'toxic'"):
        mill.stages(["plan"], toxicity={"model": model})


@pytest.mark.parametrize(("file", "message"), [("a.jsonl", "not a fastText model"), ("no.bin", "does not exist")])
def test_a_bad_model_fails_the_plan(mill, file, message):
    write(mill, "en-1")
    with pytest.raises(UserError, match=message):
        mill.stages(["plan"], language={"model": mill.input / file})


@pytest.mark.parametrize("bounds", [False, {"pii_count": {"max": 2}}])
def test_what_drop_lets_through_is_redacted(mill, bounds):
    write(mill, mail="Ask a@example.org")
    assert mill.curate(pii={"action": "drop"}, filter=bounds).documents["mail"]["text"] == "Ask <EMAIL_ADDRESS>"


@pytest.mark.parametrize(
    "settings", [{"toxicity": {"languages": "jp"}}, {"filter": {"language_score": {"languages": {"jp": {"min": 1}}}}}]
)
def test_a_mistyped_language_is_refused(mill, settings):
    write(mill, "en-1")
    with pytest.raises(UserError, match="unknown code 'jp'"):
        mill.stages(["plan"], language=True, **settings)


def test_scripts_with_a_mark_between_their_words_are_not_too_short(mill):
    tibetan = "དེ་རིང་གནམ་གཤིས་ཡག་པོ་འདུག། ང་སློབ་གྲྭར་འགྲོ་གི་ཡིན། ཁོང་ནང་ལ་བསྡད་ཀྱི་རེད།"
    amharic = "ዛሬ፡አየሩ፡በጣም፡ጥሩ፡ነው።እኔ፡ወደ፡ትምህርት፡ቤት፡እሄዳለሁ።እሱ፡ግን፡ቤት፡ይቆያል።"
    write_jsonl(mill.input / "a.jsonl", [tibetan, amharic, "ዛሬ፡ጥሩ፡ነው።"])
    assert mill.curate(quality=True).reasons == {"a.jsonl:3": "too_short"}
