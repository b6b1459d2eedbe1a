import random

import fasttext
import pyarrow as pa
import pytest

from corpusmill.errors import UserError
from corpusmill.stages.language.detector import fasttext_detector
from corpusmill.text.fasttext_tree import TreeDetector
from corpusmill.text.language import FastTextDetector, identify_languages
from tests.support.data import ARTICLES

EXAMPLES = [(id[:2], text[:300]) for id, text in ARTICLES.items()]
TREE = {"loss": "hs", "epoch": 3, "minn": 2, "maxn": 4, "bucket": 3000}
ODD = [
    "",
    "a",
    "a b c " * 500,
    "x" * 900,
    "__label__de Tag __label_ __label__",
    "one </s> two</s>",
    "\0tab\tand\r\n😀é",
]


def mixtures():
    """Of few words and several languages, so that the scores are far from 1."""
    pool, chance = " ".join(ARTICLES.values()).split(), random.Random(0)
    return [" ".join(word[: chance.randint(1, 12)] for word in chance.sample(pool, 1 + n % 9)) for n in range(300)]


@pytest.mark.parametrize(
    ("options", "is_ours"),
    [
        (TREE, True),
        (TREE | {"minn": 1, "maxn": 6}, True),
        (TREE | {"minn": 0, "maxn": 0}, True),
        (TREE | {"quantize": {"dsub": 4}}, True),
        (TREE | {"quantize": {"cutoff": 1500, "qnorm": True}}, True),
        (TREE | {"wordNgrams": 2}, False),
        (TREE | {"loss": "softmax"}, False),
    ],
)
def test_languages_and_scores_are_the_librarys(train_fasttext, options, is_ours):
    path = str(train_fasttext(EXAMPLES, **options))
    detector, texts = fasttext_detector(path), pa.array([*ARTICLES.values(), *ODD, *mixtures()])
    library = FastTextDetector(fasttext.load_model(path))
    assert (isinstance(detector, TreeDetector), detector.languages()) == (is_ours, library.languages())
    found, wanted = (identify_languages(texts, one).to_pydict() for one in (detector, library))
    assert len(set(wanted["language_score"])) > 50
    assert found["language"] == wanted["language"]
    assert found["language_score"] == pytest.approx(wanted["language_score"], abs=1e-6)
    assert identify_languages(texts, detector).to_pydict() == found  # Now from the words that it remembers.


def test_a_model_with_a_label_prefix_of_its_own_is_left_to_the_library(train_fasttext):
    path = train_fasttext([("en", "#en cat"), ("de", "#de Katze")], label="#", **TREE)
    assert isinstance(fasttext_detector(str(path)), FastTextDetector)


def test_a_model_that_was_not_downloaded_to_its_end_is_refused(train_fasttext):
    path = train_fasttext(EXAMPLES, **TREE)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UserError, match="whose end is missing"):
        fasttext_detector(str(path))
