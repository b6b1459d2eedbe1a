"""The sieves save the judges work, and change nothing that they find."""

import random

import pyarrow as pa
import pytest

from benchmarks.hard_inputs import NUMBERS, numbers
from corpusmill.recipe.signals import PII_ENTITIES
from corpusmill.text.pii import find

FINDS = [
    *("+44 20 7946 0958", "(+49) 30 1234567", "(202) 555-0143", "1-212-555-0142", "001 212.555.0142x12", "467 3395"),
    *("020 7946 0958", "(030) 12345678", "030 / 12345678", "01 42 68 53 00", "8 (495) 123-45-67", "5403926876"),
    *("4111 1111 1111 1111", "4111-1111-1111-1111 123", "2223003122003222", "3782 822463 10005", "9000000000000001"),
    *("219-45-6789", "219 45 6789", "219456789", "93.184.216.34", "8.8.8.8", "172.32.0.200", "2606:2800:220:1::248"),
    "2a00:1450:4001:81c:0:0:0:200e",
]
CUES = [
    "Phone: ",
    "MOBİL ",
    "тел. ",
    "電話：",
    "Desk: ",
    " fax",
    "(mobile",
    "card ",
    "SSN ",
    "from ",
    "://",
    "é",
    "v",
    "_",
]
NEIGHBOURS = [*" " * 8, *"-./()+,:\n\t\xa0–", "2020", "4111 ", " 1111", "0", "7", "01.02.2026", "12", "word " * 9]
TYPESET = [
    {},
    {},
    {},
    {" ": "\xa0"},
    {"-": "–", " ": "\u202f"},
    {str(digit): chr(0xFF10 + digit) for digit in range(10)},
]


def tangled(generator):
    parts = []
    for _ in range(generator.randint(1, 7)):
        part = generator.choice(generator.choice([FINDS, CUES, NEIGHBOURS, NEIGHBOURS]))
        parts.append(part.translate(str.maketrans(generator.choice(TYPESET))))
    return "".join(parts)


def differences(language, count, monkeypatch):
    generator = random.Random(language)
    texts = pa.array([tangled(generator) for _ in range(count)])
    monkeypatch.setattr(find, "_patience", lambda size: 0)
    sieved = find.find_pii(texts, PII_ENTITIES, language)
    with monkeypatch.context() as patched:
        patched.setattr(find, "_SIEVES", {})
        judged = find.find_pii(texts, PII_ENTITIES, language)
    for kind in ("phone_number", "credit_card", "us_ssn", "ip_address"):
        assert sum(judged[f"pii_{kind}_count"].to_pylist()) > count / 100
    pairs = zip(texts.to_pylist(), sieved["edits"].to_pylist(), judged["edits"].to_pylist(), strict=True)
    return [text for text, ours, theirs in pairs if ours != theirs]


@pytest.mark.parametrize("language", ["de", "fr", "ru"])
def test_the_judges_find_the_same_without_them(language, monkeypatch):
    assert differences(language, 800, monkeypatch) == []


@pytest.mark.parametrize("kind", NUMBERS)
def test_numbers_that_are_nobodys_seldom_reach_a_judge(kind, monkeypatch):
    judged, judge = [], find._judge
    monkeypatch.setattr(find, "_judge", lambda *arguments: judged.append(arguments[0]) or judge(*arguments))
    found = find.find_pii(pa.array([numbers(kind, 20_000) + "\n+44 20 7946 0958"]), PII_ENTITIES, "en")
    assert found["pii_phone_number_count"][0].as_py() >= 1
    # Each finder judges a few before it turns to its sieve. Without the sieves there are hundreds to thousands.
    assert len(judged) <= 60
