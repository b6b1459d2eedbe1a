import random
import re
from importlib import import_module

import pytest

from benchmarks.accuracy.made_up_secrets import lookalikes, secrets
from corpusmill.errors import UserError
from corpusmill.recipe.signals import PII_PATTERNS
from tests.support.data import write_jsonl
from tests.unit.text.test_pii import redact


@pytest.mark.parametrize("kind", secrets(0))
def test_a_secret_goes_whole_and_its_name_stays(kind):
    frames, values = zip(*(secrets(seed)[kind] for seed in range(50)), strict=True)
    found = redact(*map(str.format, frames, values), entities=PII_PATTERNS)
    # A short random value can happen to spell words.
    assert found.count(frames[0].format("<SECRET>")) >= (45 if kind == "password" else 48)


def test_a_key_that_was_cut_short_goes_as_far_as_it_reaches():
    key = secrets(0)["RSA key"][1].rpartition("\n")[0]
    assert redact(f"{key}\n\nWhy does this fail?", entities=["SECRET"]) == ["<SECRET>\n\nWhy does this fail?"]


def test_hashes_ids_and_placeholders_stay():
    assert redact(*lookalikes(0), entities=PII_PATTERNS) == lookalikes(0)


# A digit is drawn for each #, and a capital for each @.
NUMBERS = [
    ("be.nn", "{}", "8#.0#.1#-###.##"),
    ("bg.egn", "ЕГН: {}", "8#0#1#####"),
    ("br.cpf", "{}", "###.###.###-##"),
    ("br.cpf", "Meu CPF é {}.", "###########"),
    ("ca.sin", "My SIN is {}.", "1## ### ###"),
    ("ch.ssn", "{}", "756.####.####.##"),
    ("cl.rut", "{}", "1#.###.###-#"),
    ("cn.ric", "号码是{}。", "11010519850#1#####"),
    ("cz.rc", "{}", "8#0#1#/####"),
    ("de.idnr", "Meine Steuer-ID lautet {}.", "## ### ### ###"),
    ("es.dni", "{}", "########@"),
    ("es.nie", "{}", "X#######@"),
    ("fi.hetu", "{}", "1#0#8#-1##@"),
    ("fr.nir", "{}", "1 8# 0# 75 ### ### ##"),
    ("gb.nhs", "NHS number: {}", "4## ### ####"),
    ("in_.aadhaar", "Aadhaar no. {} was linked.", "4### #### ####"),
    ("it.codicefiscale", "{}", "@@@@@@8#A1#H501@"),
    ("kr.rrn", "{}", "8#0#1#-1######"),
    ("nl.bsn", "Mijn BSN is {}.", "#########"),
    ("pl.pesel", "Numer PESEL: {}, 2026", "8#0#1######"),
    ("se.personnummer", "Mitt personnummer är {}.", "8#0#1#-####"),
    ("tr.tckimlik", "T.C. kimlik numaram {}.", "1##########"),
]


@pytest.mark.parametrize(("module", "frame", "shape"), NUMBERS)
def test_a_national_id_needs_its_checksum(module, frame, shape):
    chance, by_validity = random.Random(0), {}
    while len(by_validity) < 2:
        number = re.sub("[#@]", lambda sign: chance.choice("0123456789" if sign[0] == "#" else "BCDFHKLMRST"), shape)
        by_validity[import_module(f"stdnum.{module}").is_valid(number)] = frame.format(number)
    found = redact(by_validity[True], by_validity[False], entities=["NATIONAL_ID"])
    assert found == [frame.format("<NATIONAL_ID>"), by_validity[False]]


def test_a_plain_number_needs_a_name_too():
    texts = [f"The run took {number} steps, sin {number} errores." for number in range(111222333, 111222433)]
    assert redact(*texts, entities=["NATIONAL_ID"]) == texts


def test_they_are_searched_for_and_counted_only_on_request(mill):
    frame, secret = secrets(0)["assigned"]
    write_jsonl(mill.input / "a.jsonl", [frame.format(secret), "Nothing to find."])
    rows = mill.curate(pii=True).rows("documents")
    assert (secret in rows[0]["text"], "pii_secret_count" in rows[0]) == (True, False)
    dataset = mill.curate(pii={"entities": ["secret", "NATIONAL_ID"]})
    assert [(row["pii_secret_count"], row["pii_national_id_count"]) for row in dataset.rows("documents")] == [
        (1, 0),
        (0, 0),
    ]
    assert dataset.rows("documents")[0]["text"] == frame.format("<SECRET>")
    assert dataset.report["pii"]["SECRET"] == 1
    dataset = mill.curate(pii={"entities": "SECRET"}, filter={"pii_secret_count": {"max": 0}})
    assert dataset.reasons == {"a.jsonl:1": "pii_secret_count_above_max"}
    with pytest.raises(UserError, match=r"needs SECRET in pii\.entities"):
        mill.curate(pii=True, filter={"pii_secret_count": {"max": 0}})
