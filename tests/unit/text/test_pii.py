import unicodedata

import phonenumbers
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.recipe.signals import PII_ENTITIES
from corpusmill.text.edits import apply_edits
from corpusmill.text.pii.find import find_pii
from corpusmill.text.pii.phone_words import REGIONS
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
        ("Direct line: +44 20 7946 0321, or 303-492-7105 M-F", "Direct line: <PHONE_NUMBER>, or <PHONE_NUMBER> M-F"),
        ("Tel: 020 7946 0321 / 020 7946 0322", "Tel: <PHONE_NUMBER> / <PHONE_NUMBER>"),
        ("Phone: 9845023761, 9845023762", "Phone: <PHONE_NUMBER>, <PHONE_NUMBER>"),
        ("Tel. (212) 736 - 4821", "Tel. <PHONE_NUMBER>"),
        ("j.smith@ox.ac.uk[1], zhang@qq.com(张三)", "<EMAIL_ADDRESS>[1], <EMAIL_ADDRESS>(张三)"),
        ("<td>4539148803436467</td> pan=4539148803436467", "<td><CREDIT_CARD></td> pan=<CREDIT_CARD>"),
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


@pytest.mark.parametrize(
    "text",
    [
        "Please discard batch 4716190207394368 after use.",
        "The cardinality is 9000000000000001, and x = 4111111111111111 + 1",
        "doi:10.1016/j.cell.2019.05.031 and https://arxiv.org/abs/astro-ph/0511773",
        "The function is called with 4294967295 and then called on 16777216 rows.",
        "Each cell received 100 200 400 800 ng, and mobile users grew to 12 500 000.",
        "pH 4.01 7.00 10.01, and T: 273 298 323 373. The maximum is reached at 16777216.",
        "Your confirmation number is 48273651. Numero d'ordine: 3472819465. A 784-256-1024 network.",
        "'08-00-2b-01-02-03-04-05' | 0000: 02 23 44 30 13 40 ac, at -020-01-01 00:00:00 in Pullman, WA 99164-3113",
        "The number of phones sold rose to 212 500 000.",
        "Nephrology Dialysis Transplantation 2009 24 11 3548-3551; Cell 177 (2019) 1888-1902",
        "The ratio is 206.768 2830, a change of +1 200 000 or +3.14159265.",
        "Mozilla/5.0 Chrome/120.0.0.0 Edg/120.0.2210.91 and Office/16.0.142.77",
        'ObjectIdentifier("1.3.101.110"), years[2000::4] and the network 2001::',
        "git@github.com:team/app.git, ssh -p 22 deploy@example.org and https://ann@example.org/repo",
        "scores = q@k.mT + x@w.to(device) + a@self.data",
    ],
)
def test_what_only_looks_like_personal_data_stays(text):
    assert redact(text) == redact(text, language="it") == [text]


@pytest.mark.parametrize(
    "address",
    [
        *(f"anna.roth{at}example.org" for at in ("＠", "%40", "&#64;", "&#x40;", "[at]", " [at] ", " (at) ")),
        "anna [dot] roth [at] example [dot] org",
        "{annar,benk}@example.org",
        "{anna.r, ben.k}@cs.example.edu",
        unicodedata.normalize("NFD", "josé.muñoz@example.org"),
        "ANN@EXAMPLE.ORG",
        "li@qq.com",
    ],
)
def test_an_address_goes_whole_however_it_is_spelt(address):
    assert redact(f"Write to {address}.", f"email = {address}") == [
        "Write to <EMAIL_ADDRESS>.",
        "email = <EMAIL_ADDRESS>",
    ]


def test_a_shortened_ipv6_address():
    assert redact("Login from 2a0b::41d2:7 failed.") == ["Login from <IP_ADDRESS> failed."]


SENTENCES = {
    "ar": "رقم هاتفي {}", "bn": "আমার ফোন নম্বর {}", "cs": "Zavolejte mi na {}.", "da": "Ring til mig på {}.",
    "de": "Sie erreichen mich unter {}.", "el": "Το κινητό μου είναι {}.", "en": "You can reach me any day at {}.",
    "es": "Llámame al {}.", "fa": "شماره تماس من {} است", "fi": "Soita minulle numeroon {}.",
    "fr": "Appelez-moi au {}.",
    "he": "הטלפון שלי הוא {}", "hi": "मुझे {} पर कॉल करें", "hu": "Hívjon a {} számon.", "id": "Hubungi saya di {}.",
    "it": "Il mio cellulare è {}.", "ja": "{}までご連絡ください。", "ko": "{}로 연락 주세요.", "nb": "Ring meg på {}.",
    "nl": "Bel me op {}.", "pl": "Zadzwoń pod {}.", "pt": "Ligue para {}.", "ro": "Sunați la {}.",
    "ru": "Звоните мне: {}.", "sv": "Ring mig på {}.", "th": "ติดต่อ {}", "tr": "Beni {} numarasından arayın.",
    "uk": "Дзвоніть мені: {}.", "vi": "Gọi cho tôi theo số {}.", "zh": "请联系{}。",
}  # fmt: skip


@pytest.mark.parametrize("language", SENTENCES)
def test_the_national_forms_of_a_languages_countries(language):
    kinds = phonenumbers.PhoneNumberType.MOBILE, phonenumbers.PhoneNumberType.FIXED_LINE
    examples = [
        phonenumbers.example_number_for_type(region, kind) for region in REGIONS[language][:2] for kind in kinds
    ]
    written = [phonenumbers.format_number(one, phonenumbers.PhoneNumberFormat.NATIONAL) for one in examples]
    sentences = [SENTENCES[language].format(number) for number in written]
    assert redact(*sentences, language=language) == [SENTENCES[language].format("<PHONE_NUMBER>")] * len(written)


@pytest.mark.parametrize(
    ("language", "number"),
    [("ar", "+٩٦٦٥٠٤٨٢٧١٦٣"), ("bn", "০১৭১৪৮২৭৩৬৫"), ("fa", "۰۹۱۲ ۴۸۲ ۷۱۶۳"), ("hi", "९८७६२ ४३१०५")],
)
def test_digits_of_other_scripts(language, number):
    sentence = SENTENCES[language]
    assert redact(sentence.format(number), language=language) == [sentence.format("<PHONE_NUMBER>")]


@pytest.mark.parametrize(
    ("language", "frame", "number"),
    [
        ("da", "Tilmelding hos Lars på {}.", "20 48 27 36"),
        ("tr", "Bilgi için {}.", "0 212 482 73 65"),
        ("zh", "张经理 {}", "13948273651"),
    ],
)
def test_in_prose_a_number_in_its_countrys_form_needs_no_cue(language, frame, number):
    in_a_table = f"12 345 {number} 7 890"
    assert redact(frame.format(number), in_a_table, language=language) == [frame.format("<PHONE_NUMBER>"), in_a_table]
