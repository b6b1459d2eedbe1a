import pytest

from corpusmill.text.answers import LabelReader

SCORE, WORDS = LabelReader(list("012345")), LabelReader(["relevant", "not relevant", "A+"])


@pytest.mark.parametrize(
    "answer",
    [
        *("3", " 3\n", "3.", "**3**", '"3"', "3.0", "3/5", "3 out of 5", "Score: 3", "**Score:** 3/5", "Rating: [[3]]"),
        *("I would rate it a 3.", "On a scale of 0 to 5, this is a 3", "3 - it has 2 good examples"),
        *("3. It explains tides.", "3\n\nIt has 2 examples and 4 pictures.", "Score: 3 (it explains tides)"),
        *("It has 2 examples.\nEducational score: 3", "1. It is clear.\n2. It is short.\nScore: 3"),
        *("Score: 3 - mostly spam\nConfidence: 5", "3. It explains.\nConfidence score: 5", "Score: 3\nGrade level: 2"),
        *('{"label": "3"}', '```json\n{"score": 3, "why": "clear"}\n```', "<think>Maybe 2, or 4?</think>\n3"),
    ],
)
def test_an_answer_as_models_write_it(answer):
    assert SCORE(answer, True) == "3"


@pytest.mark.parametrize(
    "answer",
    [
        *("", "banana", "35", "10", "3.5", "3,5", ".3", "-3", "3 or 4", "3-4", "3, 4", "Score: 7", "It is not a 3"),
        *("1. It is clear.\n2. It is short.", "2\nScore: 3", "I cannot rate a page for a 5 year old."),
        *("I'd give it two out of 5.", "Not a 5.", "It isn't a 5.", "I can't rate this from zero to 5.", "3, or 4"),
        *("Sorry, I cannot rate content for children under 5.", '{"error": 1}', "Words: 3", "Score: 2\nScore: 3"),
        *("3 things stand out here", '{"a": 1, "b": 2}', "<think>It is a 3", "Rate this from 0 to 5", "7/5", "3/10"),
    ],
)
def test_in_doubt_there_is_no_label(answer):
    assert SCORE(answer, True) is None


def test_only_the_start_of_an_answer_that_was_cut_off_counts():
    assert [SCORE(answer, False) for answer in ("3. It explains", "It was written in 1", "3")] == ["3", None, "3"]


def test_labels_that_are_words():
    answers = "Relevant.", "NOT RELEVANT", "Answer: not relevant", "a+", "It is hardly relevant", "irrelevant"
    assert [WORDS(answer, True) for answer in answers] == ["relevant", *["not relevant"] * 2, "A+", None, None]
    assert LabelReader(["Yes", "No"])("Yes, it is educational.\nContains ads: No", True) == "Yes"
    assert [LabelReader(["C", "C#"])(answer, True) for answer in ("C", '{"label": "C"}', "**C#**.")] == ["C", "C", "C#"]
