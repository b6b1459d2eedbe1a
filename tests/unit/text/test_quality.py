import math
from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.recipe.signals import QUALITY_SIGNALS, REPEATED_GRAMS, TOP_GRAMS
from corpusmill.text.arrays import buffers
from corpusmill.text.characters import decode, tables
from corpusmill.text.edits import apply_edits
from corpusmill.text.quality.measure import measure_quality
from corpusmill.text.quality.tokens import split_tokens
from tests.support.data import ARTICLES

AWKWARD = st.text() | st.lists(st.sampled_from([*"a.['’]1-/:中ก\n\r …{", "[edit]", "n't", "one two three."])).map(
    "".join
)


def measure(text, cuts=False, terminal=True):
    texts = pa.array([text])
    table = measure_quality(texts, c4_cuts=cuts, c4_terminal_punctuation=terminal)
    return table.to_pylist()[0] | {"text": apply_edits(texts, [table["edits"].combine_chunks()])[0].as_py()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"Well-known," she said.', '" Well - known , " she said .'),
        ("I don't think it's 5%...", "I do n't think it 's 5 % ..."),
        (
            "Run --force on /etc/hosts (see https://example.org/a-b).",
            "Run --force on /etc / hosts ( see https://example.org/a-b ) .",
        ),
        ("Dr. Li, e.g. in the U.S.", "Dr. Li , e.g. in the U.S."),
        ("東京へ行く、Tokyo。", "東 京 へ 行 く 、 Tokyo 。"),
    ],
)
def test_tokens(text, expected):
    data, offsets = buffers(pa.array([text]))
    starts, ends = split_tokens(*decode(data, offsets[0], offsets[1], tables()[0]))
    assert [text[start:end] for start, end in zip(starts, ends, strict=True)] == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the cat, the dog and 42", {"word_count": 6, "mean_word_length": 17 / 6, "stop_word_count": 2}),
        ("The # one ... two", {"hash_ratio": 0.2, "ellipsis_ratio": 0.2, "letter_word_fraction": 0.6}),
        (" - a\n• b…\n\nc", {"bullet_line_fraction": 0.5, "ellipsis_line_fraction": 0.25}),
        ("ab\ncd\nab\nab", {"repeated_line_fraction": 0.5, "repeated_line_char_fraction": 4 / 11}),
        ("ab\n\ncd\n\nef\n\n", {"repeated_line_fraction": 0, "repeated_paragraph_fraction": 0}),
        ("a\nb\n\nc\r\n\r\na\nb", {"repeated_paragraph_fraction": 1 / 3}),
        ("aa bb c aa bb", {"top_2_gram_fraction": 10 / 13, "top_3_gram_fraction": 7 / 13}),
        ("a b c d e x a b c d e", {"repeated_5_gram_fraction": 5 / 21, "repeated_6_gram_fraction": 0}),
        ("Done.\n\n" + "x" * 31, {"punctuated_line_fraction": 0.5, "short_line_fraction": 0.5, "newline_ratio": 2 / 3}),
        ("This is one. This is two!\nMenu", {"sentence_count": 2}),
        ("The code is f() { x }.\nNeeds javascript for { this }.", {"curly_bracket_line_count": 1}),
        ("ab\ufffd1", {"garbled_fraction": 0.25, "letter_fraction": 0.5}),
        ("山あいの小さな駅", {"word_count": 4, "ascii_letter_fraction": 0}),
    ],
)
def test_signals(text, expected):
    found = measure(text)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_c4_cuts_lines_and_citations():
    text = "Home\n  Café is open[1] today[edit].\r\nRead our Privacy Policy now.\n"
    text += "No full stop here\n駅には列車が止まります。\n"
    assert measure(text, cuts=True)["text"] == "Café is open today.\n駅には列車が止まります。"
    assert measure(text, cuts=True, terminal=False)["text"].split("\n")[1] == "No full stop here"
    assert measure(text, cuts=True)["punctuated_line_fraction"] == 1
    assert measure(text)["text"] == text


@given(AWKWARD, st.booleans())
def test_every_signal_is_defined_for_every_text_whatever_its_neighbours(text, cuts):
    alone = measure(text, cuts)
    among = measure_quality(pa.array(["x", "[1", text, "]."])[1:], c4_cuts=cuts, c4_terminal_punctuation=True)
    assert all(math.isfinite(alone[name]) and alone[name] >= 0 for name in QUALITY_SIGNALS)
    assert among.to_pylist()[1].items() <= alone.items()


@pytest.mark.parametrize("id", ["ja-1", "zh-1", "th-1"])
def test_repetition_shows_in_scripts_without_spaces(id):
    assert measure(ARTICLES[id])["repeated_5_gram_fraction"] == 0
    assert measure(ARTICLES[id] * 5)["repeated_10_gram_fraction"] > 0.6


@given(st.lists(st.sampled_from(["a", "bb", "ccc", "a bb ccc a a bb", "bb a ccc ccc bb a a"]), min_size=1, max_size=30))
def test_n_grams_equal_the_published_definition(parts):
    text = " ".join(parts)
    tokens, found = text.split(), measure(text)
    for n in TOP_GRAMS:
        grams = Counter(" ".join(tokens[at : at + n]) for at in range(len(tokens) - n + 1))
        assert found[f"top_{n}_gram_fraction"] == sum(len(g) * times for g, times in grams.most_common(1)) / len(text)
    for n in REPEATED_GRAMS:
        seen, characters, at = set(), 0, 0
        while at + n <= len(tokens):
            gram = tuple(tokens[at : at + n])
            characters, at = (characters + len("".join(gram)), at + n) if gram in seen else (characters, at + 1)
            seen.add(gram)
        assert found[f"repeated_{n}_gram_fraction"] == characters / len(text)


@pytest.mark.parametrize(
    "phrase",
    ["JavaScript", "Terms of Use", "PRIVACY policy", "cookie policy", "uses cookies", "use of cookies", "use cookies"],
)
def test_each_of_c4s_phrases_cuts_its_line(phrase):
    assert measure(f"This line stays.\nSee here {phrase}", cuts=True, terminal=False)["text"] == "This line stays."
    assert measure("Some Lorem Ipsum here.")["lorem_ipsum_line_count"] == 1
