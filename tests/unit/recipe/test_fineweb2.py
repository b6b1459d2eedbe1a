import pyarrow as pa
import pytest

from corpusmill.errors import UserError
from corpusmill.recipe.filtering import rules_for
from corpusmill.recipe.fineweb2 import LIMITS
from corpusmill.recipe.loading import parse_recipe
from corpusmill.text.quality.function_words import count_function_words
from tests.support.data import ARTICLES, prose, write_jsonl

ITALIAN = "Ogni mattina il fornaio apre la bottega e mette in vetrina il pane che ha cotto durante la notte."


def recipe(**settings):
    return parse_recipe({"input": "/in", "output": "/out", "preset": "fineweb2", **settings})


def limits(language, /, **settings):
    return {(rule.signal, rule.side): rule.limit for rule in rules_for(recipe(**settings), language)}


def test_each_language_has_its_own_limits_and_the_others_a_default():
    assert [limits(code)["language_score", "min"] for code in ("fr", "ru", "sw")] == [0.824, 0.9, 0.65]
    assert [limits(code)["newline_ratio", "max"] for code in ("fr", "ko", "sw")] == [0.185, 0.356, 0.3]
    assert [limits(code)["mean_word_length", "max"] for code in ("fr", "ko", "sw")] == [11, 10.9, 21]
    assert not {"short_line_fraction", "repeated_paragraph_fraction", "sentence_count"} & {s for s, _ in limits("fr")}


def test_a_recipes_own_limit_wins_in_every_language():
    own = {"language": {"min_score": 0.5}, "filter": {"newline_ratio": {"max": 0.9}}}
    assert [limits("fr", **own)[key] for key in (("language_score", "min"), ("newline_ratio", "max"))] == [0.5, 0.9]


def test_the_preset_survives_the_trip_to_a_job():
    assert parse_recipe(recipe().to_dict()) == recipe()
    with pytest.raises(UserError, match=r"language\.min_score: expected a number from 0 to 1, or fineweb2"):
        recipe(language={"min_score": 65})


@pytest.mark.parametrize("language", LIMITS)
def test_function_words_tell_prose_from_noise(language):
    articles = [text for id, text in {**ARTICLES, "it-1": ITALIAN}.items() if id[:2] == language]
    noise, *found = count_function_words(pa.array([prose(1), *articles]), language).to_pylist()
    assert (noise, min(found) >= 2) == (0, True)


def test_it_drops_word_lists_and_menus_outside_english(mill):
    nouns = "Bahnhof Fahrkarte Wohnung Frühstück Rathaus Kirche Schlüssel Brücke Gemüse Zeitung Küche Straße"
    catalogue = " ".join(f"{first}{second.lower()[:4]}" for first in nouns.split() for second in nouns.split())
    article = f"{ARTICLES['de-1']} {ARTICLES['de-3']}"
    texts = {"prose": article, "catalogue": catalogue, "menu": article.replace(" ", "\n", 30)}
    write_jsonl(mill.input / "a.jsonl", [{"id": id, "text": text} for id, text in texts.items()])
    dataset = mill.curate(preset="fineweb2", language={"model": "cld2", "min_score": 0}, quality=True)
    assert dataset.reasons == {"catalogue": "gopher_enough_stop_words", "menu": "list_ratio"}
