import os
import subprocess
import sys

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.recipe.languages import language_code
from corpusmill.text.cld2 import Cld2
from corpusmill.text.language import identify_languages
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


@pytest.mark.parametrize(
    "text",
    [
        "Mujhe aaj office jaana tha lekin baarish bahut tez ho rahi thi isliye main ghar par hi ruk gaya.",
        "Maine apne manager ko phone karke bataya ki main work from home karunga aur meeting online attend kar lunga.",
        "Kal meeting hai boss ke saath, please send the report before lunch yaar",
        "Privet, kak dela? Ya segodnya poydu v magazin i kuplyu hleb i moloko.",
        "Ana mesh 3aref eh elly 7asal bas el mawdoo3 kan sa3b awy.",
        "Watashi wa kyou gakkou ni ikimashita, totemo tanoshikatta desu.",
        "Naan inniku office ku pogala, veetla irunthu thaan velai seiyaren.",
    ],
)
def test_romanized_text_gets_a_low_score(text):
    scores = identify_languages(pa.array([text, f"{text} " * 8]), Cld2())["language_score"].to_pylist()
    assert max(scores) < 0.5


def test_jargon_and_serbian_in_latin_letters_keep_their_language():
    texts = [
        "Patient denies dyspnea, orthopnea, syncope. Lungs clear bilaterally. Abdomen soft, nontender. No edema.",
        "Plato (Πλάτων) And Aristotle (Ἀριστοτέλης): A Short Introduction To The Lives Of Both",
        "Danas sam bio u prodavnici i kupio hleb i mleko, pa sam posle otišao kod lekara.",
    ]
    found = identify_languages(pa.array(texts), Cld2())
    assert (found["language"].to_pylist(), found["language_score"][0].as_py() > 0.65) == (["en", "en", "sr"], True)


def test_names_in_latin_letters_do_not_decide_and_latin_prose_does():
    mixed = "我买了 iPhone 15 Pro Max 和 MacBook Air，还有 AirPods Pro 和 Apple Watch Series 9。"
    english = "The Chinese word 电脑 means computer, and 手机 is the usual word for a mobile phone."
    assert languages(mixed, english, "Я купил Samsung Galaxy Ultra и Google Pixel Watch вчера") == ["zh", "en", "ru"]


def test_a_language_that_only_cld2_knows_is_left_to_it():
    galician = "O goberno galego aprobou onte unha nova lei que pretende mellorar a situación dos traballadores do mar."
    assert languages(galician, "Ang mga bata nagdula sa gawas sa balay samtang nagluto ang ilang inahan.") == [
        "gl",
        "ceb",
    ]


@pytest.mark.parametrize(
    ("text", "is_toxic"),
    [
        (
            "The bitch nurses her puppies for six weeks. A "
            "pregnant bitch needs more food than usual and a quiet place.",
            False,
        ),
        ("The penis is the male sex organ. The vagina is a muscular canal. The anus ends the digestive tract.", False),
        ("The cock crows at dawn. Each hen lays her eggs, and a blue tit has its nest nearby.", False),
        ("The ass is smaller than the horse. A wild ass can graze all day.", False),
        ("Moby Dick is a novel. Dick Cheney was vice president.", False),
        ("Those dykes are disgusting. I searched for Rocky.", True),
        ("That bitch took my seat.", True),
        ("Keep your dog and its puppies away, you bitch.", True),
        ("The breeder of those puppies is a stupid fucking bitch.", True),
    ],
)
def test_a_word_in_its_plain_sense_is_no_abuse(scorer, text, is_toxic):
    assert (measure_toxicity(pa.array([text]), scorer)["toxic_fraction"][0].as_py() > 0.2) == is_toxic
