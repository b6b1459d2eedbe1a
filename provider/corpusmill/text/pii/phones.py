"""Phone numbers. Most runs of digits are something else, so a number needs a telling shape or a telling word."""

import re

from corpusmill.text.pii.candidate import DIGIT, GAP, SPACE, Candidate, Finder
from corpusmill.text.pii.presidio import is_phone_number

_REGIONS = {
    "ar": ("EG", "SA"), "cs": ("CZ",), "da": ("DK",), "de": ("DE", "AT", "CH"), "el": ("GR",), "en": ("GB", "AU", "IN"),
    "es": ("ES", "MX"), "fa": ("IR",), "fr": ("FR", "BE"), "he": ("IL",), "hi": ("IN",), "id": ("ID",), "it": ("IT",),
    "ja": ("JP",), "ko": ("KR",), "nl": ("NL", "BE"), "pl": ("PL",), "pt": ("BR", "PT"), "ro": ("RO",), "ru": ("RU",),
    "sv": ("SE",), "th": ("TH",), "tr": ("TR",), "uk": ("UA",), "vi": ("VN",), "zh": ("CN", "TW"),
}  # fmt: skip
# German numbers have nearly any length, so this region stands for "somewhere".
_ANYWHERE = ("DE",)

CUES = (
    r"(?<![a-z])(?:(?:tele|cell)?phones?|t[eé]l|t[eé]l[eé](?:f|ph)on\w*|telefoon|fax|mobile?|m[oó]vil|cell|celular|handy"
    r"|call(?:ed|ing)?|dial|whatsapp|sms|hotline)(?![a-zà-ž])|\bтел\b|телефон|電話|电话|手机|手機|携帯|전화|هاتف|फ़?ोन|โทร"
)
_CUE_BEFORE = re.compile(rf"(?i)(?:{CUES})[^\d\n(=]{{0,20}}\s*\Z")
# Too common to be cues, except in a signature, where a full number follows them and no unit follows that.
LABELS = "desk|office|direct|work|home|contact"
_LABEL_BEFORE = re.compile(rf"(?i)\b(?:{LABELS}):[^\S\n]{{0,2}}\Z")
_UNIT_AFTER = re.compile(r"[^\S\n]*[\w$€£%]")
CUES_AFTER = "fax|mobile|office|cell|phone"
_CUE_AFTER = re.compile(rf"(?i)[ (-]{{0,2}}(?:{CUES_AFTER})\b")
_NORTH_AMERICAN = re.compile(r"(?:(?:00)?1[ .-]?)?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d{3}[ .-]\d{4}")
_NATIONAL = re.compile(
    r"(?:\(0\d{1,4}\) ?|0[1-9]\d{0,3}[ .-]|0[1-9]\d{1,3} ?/ ?|8 ?\(\d{3}\) ?)\d{2,8}(?:[ .-]\d{2,4}){0,3}"
)
_DATE = re.compile(r"(?:19|20)\d\d([./-])[01]?\d\1[0-3]?\d\b|[0-3]?\d([./-])[0-3]?\d\2(?:19|20)\d\d\b")
_NOT_A_PHONE = re.compile(r"(?:1\d|20)\d\d ?- ?(?:1\d|20)\d\d|[-+]?\d+\.\d+|\d{1,3}(?:\.\d{1,3}){3}")
_OTHER_NUMBER = re.compile(r"(?i)is[bs]n\S*\s*\Z|[$€£]\s?\Z|\d-\Z|/[\w.-]*/\Z")


def _is_phone(number: str, before: str, after: str, language: str) -> bool:
    digits = sum(map(str.isdigit, number))
    if not 7 <= digits <= 15 or _DATE.match(number) or _NOT_A_PHONE.fullmatch(number) or _OTHER_NUMBER.search(before):
        return False
    signed = digits >= 10 and _LABEL_BEFORE.search(before) and not _UNIT_AFTER.match(after)
    if signed or _CUE_BEFORE.search(before) or _CUE_AFTER.match(after):
        return is_phone_number(number, _ANYWHERE, strict=False)
    if number.startswith(("+", "(+")):
        return is_phone_number(number, _ANYWHERE, strict=number[1:].isdigit())
    if _NORTH_AMERICAN.fullmatch(number):
        return is_phone_number(number.removeprefix("00"), ("US",), strict=False)
    national = digits >= 9 and _NATIONAL.fullmatch(number)
    return bool(national) and is_phone_number(number, _REGIONS.get(language, ()), strict=True)


def _phone(candidate: Candidate) -> tuple[int, int] | None:
    # The window may run on into the next number, such as opening hours, so shorter ones are tried too.
    start = int(candidate.text.startswith("(") and ")" not in candidate.text)  # A bracket around the whole number.
    ends = [len(candidate.text), *(space.start() for space in reversed(list(re.finditer("[ /]", candidate.text))))]
    for end in ends[:3]:
        text, after = candidate.text[start:end], candidate.text[end:] + candidate.after
        alone = Candidate(text, candidate.before, after, "").stands_alone and not re.match(r"-\d", after)
        if alone and _is_phone(text.partition("x")[0].rstrip(), candidate.before, after, candidate.language):
            return start, end
    return None


_BETWEEN_DIGITS = rf"{GAP}|\.|{SPACE}?/{SPACE}?|{GAP}?\(|\){GAP}?"
PHONE_NUMBER = Finder(rf"(?:\(?\+|\()?{DIGIT}(?:(?:{_BETWEEN_DIGITS})?{DIGIT}){{6,16}}(?: ?x\d{{1,5}})?", _phone)
