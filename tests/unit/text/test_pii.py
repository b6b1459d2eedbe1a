import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.recipe.signals import PII_ENTITIES
from corpusmill.text.edits import apply_edits
from corpusmill.text.pii.find import find_pii
from corpusmill.text.quality.measure import measure_quality

VALUES = [
    ("EMAIL_ADDRESS", "ann.o'neil+news@mail.example.org"),
    ("EMAIL_ADDRESS", "josé@example.es"),
    ("PHONE_NUMBER", "+44 20 7946 0958"),
    ("PHONE_NUMBER", "(202) 555-0143"),
    ("PHONE_NUMBER", "020 7946 0958"),
    ("CREDIT_CARD", "4111 1111 1111 1111"),
    ("CREDIT_CARD", "2223003122003222"),
    ("CREDIT_CARD", "3782-822463-10005"),
    ("IBAN_CODE", "GB82 WEST 1234 5698 7654 32"),
    ("US_SSN", "219-45-6789"),
    ("IP_ADDRESS", "93.184.216.34"),
    ("IP_ADDRESS", "2606:2800:220:1::248"),
]


def redact(*texts, entities=PII_ENTITIES, language="en"):
    array = pa.array(texts)
    return apply_edits(array, [find_pii(array, entities, language)["edits"].combine_chunks()]).to_pylist()


@pytest.mark.parametrize(("entity", "value"), VALUES)
@pytest.mark.parametrize("frame", ["{}", "Voilà: {}.", "请看{}谢谢", "({})\n"])
def test_it_is_replaced_by_its_kind(entity, value, frame):
    assert redact("é", frame.format(value))[1] == frame.format(f"<{entity}>")


@pytest.mark.parametrize(
    "text",
    [
        "version 1.2.3.4, section 4.2.1.3 and Version 120.0.99.71",
        "END IF;\n43.6.4.3.\xa0IF-THEN-ELSIF",
        "192.168.1.20, 10.0.0.1, 127.0.0.1, 255.255.255.0 and 1.3.6.1.4.1.311",
        "x[::2] and std::vector at 12:30:45",
        "ISBN 978-0-306-40615-7 or ISBN 0-306-40615-2",
        "at 1700000000 or 1700000000000",
        "3.4111111111111111 and 4111111111111111.25",
        "2019 2020 2021 2022, from 1990-2000, on 2026-12-25 10:30 and 01.02.2026",
        "This page is: /text/scalc/01/02120100.xhp",
        "Mobilă și Europa între 1600-1800, Linux 2.6.34.7-0.5-desktop",
        "Direct: 12 500 000 EUR, indirect: 3 400 000 EUR",
        "Home: 1250000, work: 1500000000 J, home: 2048000000 bytes used",
        "icon@2x.png costs $1 234 567",
        "4111 1111 1111 1112",
    ],
)
def test_other_numbers_stay(text):
    assert redact(text) == redact(text, language="de") == [text]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Phone: 467 3395", "Phone: <PHONE_NUMBER>"),
        ("Desk: 5403926876, home 5403926876", "Desk: <PHONE_NUMBER>, home 5403926876"),
        ("nameserver 8.8.8.8", "nameserver <IP_ADDRESS>"),
        ("Mail ann@example.org.Thanks", "Mail <EMAIL_ADDRESS>.Thanks"),
        ("2020 4111 1111 1111 1111 123", "2020 <CREDIT_CARD> 123"),
        ("Tél. : 01\xa042\xa068\xa053\xa000", "Tél. : <PHONE_NUMBER>"),
        ("Tel: 030 / 12345678", "Tel: <PHONE_NUMBER>"),
        ("Phone: 212–555–0142", "Phone: <PHONE_NUMBER>"),
        ("電話：０３－１２３４－５６７８", "電話：<PHONE_NUMBER>"),
        ("212-555-0142,212-555-0143/212-555-0144", "<PHONE_NUMBER>,<PHONE_NUMBER>/<PHONE_NUMBER>"),
        ("7,4111111111111111,12/26,536-22-8726,42", "7,<CREDIT_CARD>,12/26,<US_SSN>,42"),
        ("4111\xa01111\xa01111\xa01111, GB82\xa0WEST\xa01234\xa05698\xa07654\xa032", "<CREDIT_CARD>, <IBAN_CODE>"),
        ("a@example.org-we reply", "<EMAIL_ADDRESS>-we reply"),
        ("202-555-0143 202-555-0199", "<PHONE_NUMBER> <PHONE_NUMBER>"),
    ],
)
def test_context(text, expected):
    assert redact(text) == [expected]


def test_nothing_spans_two_documents():
    texts = ["ann@", "example.org", "Phone:", "467 3395"]
    assert redact(*texts) == texts


def test_long_runs_neither_stall_nor_hide_what_follows():
    numbers = " ".join(map(str, range(70_000)))
    assert redact(numbers + " +44 20 7946 0958")[0] == numbers + " <PHONE_NUMBER>"
    assert redact("a." * 8000 + "@") == ["a." * 8000 + "@"]
    assert redact("a." * 8000 + "a@example.org")[0].endswith("a.<EMAIL_ADDRESS>")


def test_only_the_chosen_kinds_are_counted():
    row = find_pii(pa.array(["a@example.org b@example.org 219-45-6789"]), ["EMAIL_ADDRESS"], "en").to_pylist()[0]
    assert (row["pii_count"], row["pii_email_address_count"], row["pii_us_ssn_count"]) == (2, 2, None)


def test_a_find_in_a_line_that_c4_cuts_goes_with_the_line():
    texts = pa.array(["a@example.org\nWrite to b@example.org today."])
    sides = [find_pii(texts, PII_ENTITIES, "en"), measure_quality(texts, c4_cuts=True, c4_terminal_punctuation=True)]
    edited = apply_edits(texts, [side["edits"].combine_chunks() for side in sides])
    assert edited.to_pylist() == ["Write to <EMAIL_ADDRESS> today."]


@given(st.lists(st.text("0123456789 .-+()@a中\0") | st.sampled_from([value for _, value in VALUES]), min_size=1))
def test_a_batch_gives_what_its_texts_give_alone(texts):
    assert redact(*texts) == [redact(text)[0] for text in texts]


def test_a_name_that_runs_on_into_an_address_still_goes():
    texts = pa.array(["", "é Ann Lee ann@example.org!"])
    found = find_pii(texts, PII_ENTITIES, "en", lambda text: [(3, len(text.encode()))] if text else [])
    assert apply_edits(texts, [found["edits"].combine_chunks()])[1].as_py() == "é <PERSON> <EMAIL_ADDRESS>!"
