import fasttext
import pytest

from corpusmill.engine.cleaning import clean
from corpusmill.errors import UserError
from tests.support.data import ARTICLES, SAMPLE, write_jsonl

TEXTS = {"en": ARTICLES["en-1"], "de": "</s> " + ARTICLES["de-1"], "brief": " ".join(ARTICLES["en-2"].split()[:20])}


@pytest.fixture
def english(mill, language_model):
    write_jsonl(mill.input / "a.jsonl", [{"id": id, "text": text} for id, text in TEXTS.items()])
    return {"model": language_model, "label": "eng_Latn"}


def test_only_what_the_rules_keep_is_scored_and_only_once(mill, english):
    def run(words, score):
        bounds = {"word_count": {"min": words}, "english_score": {"min": score}}
        dataset = mill.curate(classifiers={"english": english}, quality=True, filter=bounds)
        scores = {row["id"]: row["english_score"] for row in dataset.rows("signals")}
        return dataset, scores, mill.results["classify"]["scored"]

    strict, scores, scored = run(30, 0.5)
    assert (strict.reasons, scored) == ({"de": "english_score_below_min", "brief": "too_short"}, 2)
    model = fasttext.load_model(str(english["model"]))
    for id in ("en", "de"):
        expected = dict(zip(*model.predict(TEXTS[id].removeprefix("</s>").replace("\n", " "), k=-1), strict=True))[
            "__label__eng_Latn"
        ]
        assert scores[id] == pytest.approx(expected, abs=1e-4)
    assert (scores["brief"], strict.documents["en"]["english_label"]) == (None, "eng_Latn")

    assert (run(30, 0)[2], mill.redone()) == (0, ["filter", "publish"])
    clean(str(mill.output), None, everything=False, dry_run=False, force=False)
    _, scores, scored = run(10, 0.5)
    assert (scores["brief"] > 0.5, scored) == (True, 1)
    _, scores, scored = run(31, 0.5)
    assert (scores["brief"], scored) == (None, 0)


def test_labels_add_up_and_other_languages_get_null(mill, english):
    both = english | {"label": ["__label__eng_Latn", "deu_Latn"], "languages": "en"}
    rows = mill.curate(classifiers={"both": both, "topic": {"model": english["model"]}}, language=True).documents
    assert (rows["en"]["both_score"], rows["de"]["both_score"]) == (pytest.approx(1, abs=1e-3), None)
    assert (rows["de"]["topic_label"], rows["de"]["topic_score"] > 0.5) == ("deu_Latn", True)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"label": "eng_latn"}, "english.label: unknown label 'eng_latn'; did you mean 'eng_Latn'"),
        ({"label": []}, "a bound on its score needs a label, out of "),
        ({"model": "/nowhere/model.bin"}, "classifiers.english: The model /nowhere/model.bin does not exist"),
        ({"model": __file__}, "classifiers.english: The model is not a fastText model"),
        ({"model": "/nowhere"}, "The model /nowhere does not exist"),
        ({"model": str(SAMPLE)}, "has no config.json"),
    ],
)
def test_plan_refuses(mill, english, settings, said):
    with pytest.raises(UserError, match=said):
        mill.stages(["plan"], classifiers={"english": english | settings}, filter={"english_score": {"min": 0.5}})
