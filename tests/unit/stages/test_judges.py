"""Transformers for names and toxicity."""

import json

import pytest

from corpusmill.errors import UserError
from corpusmill.recipe.loading import parse_recipe
from tests.support.data import ARTICLES, write_jsonl
from tests.support.tiny_models import write_tagger, write_toxicity_model

pytestmark = pytest.mark.usefixtures("own_model_cache")
CALM = "The ferry leaves the harbour at seven, and is back before the evening. "
SWEARING = "What the fuck is this fucking shit. "


@pytest.fixture
def tagger(tmp_path):
    return write_tagger(tmp_path / "ner", max_position_embeddings=24)


@pytest.fixture
def judge(tmp_path):
    return write_toxicity_model(tmp_path / "judge")


def curate(mill, texts, **settings):
    write_jsonl(mill.input / "a.jsonl", [{"id": id, "text": text} for id, text in texts.items()])
    return mill.curate(**settings)


def test_whole_names_are_redacted_among_other_scripts_and_addresses(mill, tagger):
    texts = {"a": "Café 😀 Zoë Müller, Ann Ann Lee\nLee和Ann (ann@example.org)", "blank": "\u200b"}
    document = curate(mill, texts, pii={"names": {"model": tagger}}).documents["a"]
    assert document["text"] == "Café 😀 <PERSON>, <PERSON> <PERSON>\n<PERSON>和<PERSON> (<EMAIL_ADDRESS>)"
    assert document["pii_person_count"] == 5


def test_a_name_is_found_once_wherever_the_windows_end(mill, tagger):
    texts = {
        f"{before}+{after}": "x " * before + "Zoë Müller" + " x" * after for before in range(60) for after in (0, 30)
    }
    documents = curate(mill, texts, pii={"names": {"model": tagger}}).documents
    assert {id: row["text"] for id, row in documents.items()} == {
        id: text.replace("Zoë Müller", "<PERSON>") for id, text in texts.items()
    }


def test_names_are_gone_from_the_examples_and_sought_only_in_the_models_languages(mill, tagger):
    english = f"Ann Lee wrote this. {ARTICLES['en-1']}"
    texts = {"en": english, "copy": english, "de": f"Ann Lee. {ARTICLES['de-1']}"}
    dataset = curate(mill, texts, dedup=True, language=True, pii={"names": {"model": tagger}})
    [example] = json.loads((dataset.path / "examples.json").read_text())["examples"]
    assert example["text"].startswith("<PERSON> wrote") and example["twin"]["text"].startswith("<PERSON> wrote")
    assert [dataset.documents[id]["pii_person_count"] for id in ("en", "de")] == [1, None]


def test_a_transformer_reads_every_passage_and_weighs_hate(mill, judge):
    texts = {"calm": CALM, "hate": "They are vermin.", "rude": "You clown.", "late": CALM * 100 + "You clown."}
    dataset = curate(mill, texts, toxicity={"model": judge})
    assert dataset.reasons == {"hate": "toxic", "rude": "toxic"}
    assert dataset.documents["late"]["toxicity_score"] > 0.9 > 0.1 > dataset.documents["late"]["toxic_fraction"] > 0
    assert dataset.documents["calm"]["toxicity_score"] < 0.001
    assert mill.curate(toxicity={"model": judge, "hate_label": None}).reasons == {"rude": "toxic"}


def test_a_second_opinion_reads_only_what_could_change_a_verdict(mill, judge):
    texts = {
        "cleared": SWEARING * 9,
        "short": "You clown.",
        "unsuspected": CALM * 9 + "You clown.",
        "one lapse": CALM * 9 + SWEARING,
        "confirmed": CALM * 3 + "Fuck off, you fucking clown. " * 4,
    }
    alone = curate(mill, texts, toxicity=True)
    assert set(alone.reasons) == {"cleared", "confirmed"}
    judged = mill.curate(toxicity={"second_opinion": {"model": judge}})
    assert set(judged.reasons) == {"short", "confirmed"}
    for id in ("unsuspected", "one lapse"):
        assert judged.documents[id] == alone.documents[id]


def test_a_fasttext_model_can_be_the_screen(mill, judge, train_fasttext):
    screen = train_fasttext([("bad", "you clown"), ("bad", "you rogue"), ("good", "good day")])
    toxicity = {"model": screen, "label": "bad", "second_opinion": {"model": judge}}
    assert curate(mill, {"a": "you clown", "b": "you rogue"}, toxicity=toxicity).reasons == {"a": "toxic"}


def test_plan_refuses_what_would_fail_later(mill, tagger, judge, tmp_path):
    write_jsonl(mill.input / "a.jsonl", [CALM])
    pooled = write_toxicity_model(tmp_path / "pooled", ("O", "PER"))
    for settings, said in [
        ({"pii": {"names": {"model": judge}}}, "pii.names: The model has no label for people"),
        ({"pii": {"names": {"model": pooled}}}, "pii.names: The model is not a token classifier"),
        ({"pii": {"names": {"model": tmp_path / "none"}}}, "pii.names: The model .* does not exist"),
        ({"pii": {"names": {"model": tagger, "en": "x"}}}, "pii.names: unknown key 'en'"),
        ({"toxicity": {"model": tagger}}, "toxicity: The model is not a sequence classifier"),
        ({"toxicity": {"model": judge, "hate_label": "hate"}}, "toxicity: unknown label 'hate'"),
        ({"toxicity": {"second_opinion": {"model": judge, "label": "rude"}}}, "second_opinion: unknown label"),
        ({"toxicity": {"model": judge, "second_opinion": True}}, "reads every passage already"),
    ]:
        with pytest.raises(UserError, match=said):
            mill.stages(["plan"], **settings)


def test_a_model_is_a_path_or_a_name_on_the_hub(tmp_path):
    (tmp_path / "own" / "judge").mkdir(parents=True)
    given = {"pii": {"names": {"model": "models/ner"}}, "perplexity": {"model": "lm/en.arpa"}}
    given["toxicity"] = {"model": "unitary/toxic-bert", "second_opinion": {"model": "own/judge"}}
    recipe = parse_recipe({"input": "in", "output": "out", **given}, tmp_path)
    paths = [recipe.pii.names.model, recipe.perplexity.model, recipe.toxicity.second_opinion.model]
    assert paths == [str(tmp_path / path) for path in ("models/ner", "lm/en.arpa", "own/judge")]
    assert recipe.toxicity.model == "unitary/toxic-bert"
    assert parse_recipe(recipe.to_dict()) == recipe
