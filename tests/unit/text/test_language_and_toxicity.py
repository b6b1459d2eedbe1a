import os
import subprocess
import sys

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.recipe.languages import language_code
from corpusmill.text.language import Cld2, identify_languages
from corpusmill.text.profanity import ProfanityScorer
from corpusmill.text.toxicity import measure_toxicity
from tests.support.data import ARTICLES

ABUSE = "You are a stupid idiot and a pathetic moron."


def languages(*texts):
    return identify_languages(pa.array(texts), Cld2())["language"].to_pylist()


@pytest.fixture(scope="module")
def scorer():
    return ProfanityScorer()


def test_the_sample_is_identified():
    assert languages(*ARTICLES.values()) == [id[:2] for id in ARTICLES]


def test_a_long_page_is_not_judged_by_its_head():
    assert languages(ARTICLES["en-1"] + (ARTICLES["de-1"] + ARTICLES["de-2"]) * 30) == ["de"]


def test_english_terms_do_not_win_over_a_script_that_cld2_gives_up_on():
    text = "Модуль Индекс Формат Стиль Абзац Шрифт Таблица Диаграмма. This page is part of the help and is about the"
    assert languages(text)[0] in ("ru", "und")


def test_texts_without_letters_have_no_language():
    assert languages("", " \n", "12 34 -- !!") == ["und"] * 3


@given(st.text(st.characters(codec="utf-8")) | st.text("\0\x7f\x85\ufdd0\uffff\U0001fffe\U0010ffff"))
def test_no_character_is_refused(noise):
    assert languages(ARTICLES["de-1"] * 40 + noise, noise + ARTICLES["de-1"] * 40) == ["de", "de"]


def test_the_kernel_equals_alt_profanity_check(scorer):
    from profanity_check import predict_prob

    sentences = [ABUSE, ABUSE.upper(), "", "Pokémon_x don't, a I idiot idiot", *ARTICLES.values()]
    assert scorer(pa.array(sentences)) == pytest.approx(predict_prob(sentences), abs=1e-9)


def test_one_abusive_sentence_shows_in_a_long_page(scorer):
    clean = " ".join([ARTICLES["en-5"]] * 50)
    rows = measure_toxicity(pa.array([clean, f"{clean} {ABUSE} {clean}", ABUSE, ""]), scorer).to_pylist()
    assert [row["toxicity_score"] > 0.9 for row in rows] == [False, True, True, False]
    assert [row["toxic_fraction"] for row in rows] == pytest.approx([0, len(ABUSE) / 2 / len(clean), 1, 0], abs=1e-4)


def test_kernels_work_where_no_cache_can_be_written():
    # As root, permissions stop nothing, so numba is left with only a cache locator that never applies.
    code = "from corpusmill.text.kernels import table_size as t; print(t(100), type(t._cache).__name__)"
    environment = {**os.environ, "NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "256 NullCache\n"


@pytest.mark.parametrize(
    ("code", "cld2", "lid_176", "glotlid"),
    [
        ("he", "iw", "he", "heb_Hebr"),
        ("jv", "jw", "jv", "jav_Latn"),
        ("zh", "zh-Hant", "zh", "cmn_Hani"),
        ("ar", "ar", "ar", "arb_Arab"),
        ("no", "no", "no", "nob_Latn"),
        ("tl", "tl", "tl", "fil_Latn"),
        ("ms", "ms", "ms", "zsm_Latn"),
        ("ps", "ps", "ps", "pbt_Arab"),
        ("bh", "bh", "bh", "bho_Deva"),
        ("sq", "sq", "sq", "als_Latn"),
        ("gsw", "gsw", "als", "gsw_Latn"),
    ],
)
def test_every_detector_gives_the_same_code(code, cld2, lid_176, glotlid):
    assert set(map(language_code, [code, cld2, f"__label__{lid_176}", f"__label__{glotlid}"])) == {code}
