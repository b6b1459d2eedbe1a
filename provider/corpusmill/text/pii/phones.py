"""Phone numbers. Most runs of digits are something else, so the less its words tell, the more a number's shape must."""

import re
from itertools import pairwise
from typing import Any

from corpusmill.text.pii import phone_words as words
from corpusmill.text.pii.candidate import DIGIT, GAP, SPACE, Candidate, Finder, Span

_REACH = 50
# Chinese and Japanese have a particle where English has a space.
_PARTICLE = "\u3040-\u9fff"
_GAP = f"[ \t{_PARTICLE}]"
_NAMED = r"(?:[ _-]?(?:numbers?|nummer|num|no|nr|n°|#)\b)?(?: (?:is|was|are|at|on|ist|lautet|est|es|è|é|er|är|to))?"
_JOINED = rf"{_NAMED}[^\w\n(\[=/]{{0,4}}[{_PARTICLE}]?\s{{0,4}}(?:=\s?[\"'])?\Z"
_TELEPHONE = re.compile(rf"(?i)(?:{words.TELEPHONES}){_JOINED}")
_LABEL = re.compile(rf"(?i)(?!(?-i:pH)){words.whole_words(words.LABELS)}{_JOINED}")
_PHRASE = re.compile(rf"(?i){words.whole_words(words.PHRASES)}{_NAMED}:?{_GAP}{{1,2}}\Z")
_SIGNATURE = re.compile(rf"(?i)(?:\A|[\n|,;.\d]{_GAP}?|  )(?:{words.PLACES})(?: (?:no|number)\.?)?:{_GAP}{{0,2}}\Z")
_LABEL_AFTER = re.compile(rf"(?i)(?:[(-]|{_GAP}){{0,2}}(?:{words.LABELS_AFTER})(?! ?[a-z])")
_TELEPHONE_NEAR = re.compile(rf"(?i)(?:{words.TELEPHONES})[^\d\n=]{{0,30}}\s{{0,4}}\Z")
_VERB_NEAR, _NOUN_NEAR = (re.compile(rf"(?i)(?:{own})[^\d\n=(]{{0,24}}\Z") for own in (words.VERBS, words.NOUNS))
_WORD_AFTER = re.compile(rf"(?i)[^\d\n.,;]{{0,12}}?(?:{words.TELEPHONES}|{words.VERBS}|{words.NOUNS})")
_EARLIER_IN_A_LIST = re.compile(r"[+(]?\d[\d ().-]{5,18}\d ?(?:[,;/、]|(?:or|oder|ou|o|of|или|lub|eller)) ?\Z")
_IN_PROSE = re.compile(r"[^\W\d_](?<![0-9A-F]{4})(?::? ?| : |[：（]| \()\Z")

_NORTH_AMERICAN = re.compile(r"(?:(?:00)?1[ .-]?)?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d(?:-\d{3}[ -]|\.\d{3}\.))\d{4}")
# With a trunk prefix, or an area code in brackets.
_NATIONAL = re.compile(
    r"(?:\(0?\d{2,4}\) ?|0[1-9]\d{0,3}[ .-]|0[1-9]\d{1,3} ?/ ?|8 ?\(\d{3}\) ?|8[ -]\d{3}[ -](?=\d{3}-\d\d-\d\d))"
    r"\d{2,8}(?:[ .-]\d{2,5}){0,3}"
)
_DATE = re.compile(r"(?:19|20)\d\d([./ -])[01]?\d\1[0-3]?\d\b(?![.-]\d)|[0-3]?\d([./-])[0-3]?\d\2(?:19|20)\d\d\b")
_NOT_A_PHONE = re.compile(
    r"(?:1\d|20)\d\d ?[-/] ?(?:1\d|20)\d\d|[1-9]\d* - \d+|(?:[1-9]\d{0,3} ?)?\((?:19|20)\d\d\).*|.*\d\.\d+ \d+\.\d.*"
)
_DECIMAL_OR_ADDRESS = re.compile(r"[-+]?\d+\.\d+|\d{1,3}(?:\.\d{1,3}){3}")
_DOTTED = re.compile(r"0\d{1,4}\.\d{5,8}|\d{3}\.\d{7}|\d{2,3}(?:\.\d\d){3}")
_THOUSANDS = re.compile(r"\+?[1-9]\d{0,2}(?:[ .]\d{3})+")
_ODDLY_GROUPED = re.compile(r"\A(?:19|20)\d\d\W+\d+\W|\d\W+\d+\W+\d\b|\.\d+ | \d+\.|\([^)]*\Z")
# A volume, an issue and pages: "(2019) 234-245", "12 (3) 45-67".
_CITATION = re.compile(r"(?:(?:[2-79]|\d{2,4}) ?\(\d+\)|(?:19|20)\d\d \d+) ?(\d{3,})-(\d+)")
_IN_AN_ADDRESS = re.compile(r"/\S*[./_-]\Z")
_IN_A_CODE = re.compile(
    r"(?i)(?:is[bs]n\S*\s*|[$€£]\s?|\d[a-f]?[-:]|\d: |[\\#^*]|(?<!wa\.me)(?<![\d ])/|://\S*[^=:/\s])\Z"
)
_OTHER_NUMBER = re.compile(rf"(?i)(?:{words.OTHER_NUMBERS})[^\d\n.,;]{{0,24}}\Z")
_UNIT_AFTER = re.compile(
    r" ?(?:[%$€£¥°‰]|(?:[nµμmkMGT]?(?:g|l|L|m|s|B|Hz|iB)|[nµμmk][WVJM]|cm|px|bits?|bytes?|rpm|EUR|USD|GBP|CHF|kr"
    r"|[Ee]uros?|dollars?|times|units|people|users|years|seconds)\b(?![.'’-]\S|:))"
)


def _parsed(number: str, region: str | None) -> Any:
    import phonenumbers

    try:
        return phonenumbers.parse(number, region)
    except phonenumbers.NumberParseException:
        return None


def _as_written_in(number: str, regions: tuple[str | None, ...]) -> list[list[str]]:
    """Its groups of digits, in each of the countries that has assigned it."""
    import phonenumbers

    assigned = (one for region in regions if (one := _parsed(number, region)) and phonenumbers.is_valid_number(one))
    written = (phonenumbers.format_number(one, phonenumbers.PhoneNumberFormat.NATIONAL) for one in assigned)
    return [re.findall(r"\d+", one) for one in written]


def _is_international(number: str, before: str) -> bool:
    """A signed value has the same shape, so one that is not in telling groups must be assigned."""
    import phonenumbers

    if re.search(r"[\w)\]+]\Z", before[-1:], re.ASCII) or (_THOUSANDS.fullmatch(number) and number.endswith("000")):
        return False
    if re.fullmatch(r"\+\d+(?:\.\d+)*", number) or _THOUSANDS.fullmatch(number):
        return bool(_as_written_in(number, (None,)))
    parsed, possible = _parsed(number, None), phonenumbers.ValidationResult.IS_POSSIBLE
    return bool(parsed) and phonenumbers.is_possible_number_with_reason(parsed) == possible


def _is_a_quantity(number: str, after: str) -> bool:
    """With a unit, or a row of values that go up in even steps, or of the usual sizes in computing."""
    if re.fullmatch(r"(?:(?:128|256|512|768|784|1024|2048|4096)\b\W?){3,}", number):
        return True
    if number[0] in "+(0" or _NORTH_AMERICAN.fullmatch(number):
        return False
    values = list(map(int, number.split(" "))) if re.fullmatch(r"[1-9]\d*(?: [1-9]\d*){3,}", number) else []
    steps, ratios = {b - a for a, b in pairwise(values)}, {b / a for a, b in pairwise(values)}
    return 1 in (len(steps), len(ratios)) or bool(_UNIT_AFTER.match(after))


def _is_announced(number: str, before: str, after: str) -> bool:
    """By words that leave no doubt, so that it may be any country's."""
    if _IN_AN_ADDRESS.search(before):
        return False
    if _TELEPHONE.search(before):
        return True
    if _THOUSANDS.fullmatch(number) and number.endswith("00"):
        return bool(_LABEL.search(before)) and not re.match(" [a-z]", after)
    is_long, counts_something = len(number) > 8 or not number.isdigit(), re.match(" [a-z]", after)
    if found := _LABEL.search(before) or _PHRASE.search(before):
        return is_long or (bool(re.search(r"(?i):|\b(?:me|us|my|answering)\b", found[0])) and not counts_something)
    if (signed := _SIGNATURE.search(before)) and not number.endswith("0000"):
        is_an_initial = not re.search("[A-Za-z]{2}", signed[0])
        return not counts_something and (
            number[0] in "+(0" if is_an_initial else len(number) > 9 or not number.isdigit()
        )
    return bool(_LABEL_AFTER.match(after))


def _has_its_countrys_shape(number: str, before: str, after: str, language: str) -> bool:
    """With no word to announce it, it must have all the digits that its country writes, trunk prefix included."""
    groups, is_national = re.findall(r"\d+", number), _NATIONAL.fullmatch(number)
    digits = "".join(groups)
    if len(digits) < 8 + bool(is_national):
        return False
    if not is_national:
        if not _IN_PROSE.search(before) or re.match(r"\W{1,2}\d", after) or _THOUSANDS.fullmatch(number):
            return False
        if len(groups) == 1 and not (len(digits) >= 10 and (digits[0] == "0" or language == "zh") and language != "de"):
            return False
        # English has too many countries for any other row of groups to tell much.
        if language == "en" and not (digits[0] == "0" or list(map(len, groups))[-3:] == [3, 3, 4]):
            return False
        if len(groups) == 2 and len(groups[0]) == len(groups[1]) and "-" in number:
            return False
    written = _as_written_in(number, words.REGIONS.get(language, ()))
    return any("".join(own) == digits and (own[0] == groups[0] or not is_national or "(" in number) for own in written)


def _is_hinted_at(number: str, before: str, after: str, language: str) -> bool:
    is_thousands, regions = _THOUSANDS.fullmatch(number), words.REGIONS.get(language, ())
    if _TELEPHONE_NEAR.search(before) and not (is_thousands and number.endswith("000")):
        return not (number.isdigit() or is_thousands) or bool(_as_written_in(number, regions))
    if sum(map(str.isdigit, number)) < 8 or (is_thousands and number.endswith("00")):
        return False
    if _VERB_NEAR.search(before) or (language in words.VERB_COMES_LAST and _WORD_AFTER.match(after)):
        is_likely = language != "en" or not number.isdigit() or number[0] == "0" or "contact" in before[-10:].lower()
    else:
        is_plain = number.isdigit() and (language == "en" or len(number) < 9) and number[0] != "0"
        is_likely = bool(_NOUN_NEAR.search(before)) and not is_plain and not (is_thousands and re.match(r" \w", after))
    return is_likely and bool(_as_written_in(number, regions))


def _is_phone(number: str, before: str, after: str, language: str) -> bool:
    if not 7 <= sum(map(str.isdigit, number)) <= 15 or _DATE.match(number) or _NOT_A_PHONE.fullmatch(number):
        return False
    number = number.replace(" - ", "-")
    if (pages := _CITATION.fullmatch(number)) and 0 <= int(pages[2]) - int(pages[1]) < 100:
        return False
    if _DECIMAL_OR_ADDRESS.fullmatch(number):
        return bool(_DOTTED.fullmatch(number) and (_TELEPHONE.search(before) or _LABEL.search(before)))
    if _is_a_quantity(number, after):
        return False
    if _is_announced(number, before, after):
        return True
    if _IN_A_CODE.search(before) or _IN_AN_ADDRESS.search(before):
        return False
    if number.startswith(("+", "(+")):
        return _is_international(number, before)
    if _NORTH_AMERICAN.fullmatch(number):
        return not re.search(r"(?i)(?:part|model|serial|item|sku)\W{0,2}(?:number|no)?\W{0,3}\Z", before)
    if _ODDLY_GROUPED.search(number) and not re.match(r"[08] ?\(|\(0", number):
        return False
    if _OTHER_NUMBER.search(before) and (number.isdigit() or not _TELEPHONE_NEAR.search(before)):
        return False
    return _is_hinted_at(number, before, after, language) or _has_its_countrys_shape(number, before, after, language)


def _phone(candidate: Candidate) -> Span | None:
    text = candidate.text
    start = int(text.startswith("(") and ")" not in text)  # A bracket around the whole number.
    # The window may run on into the next number, such as opening hours, so shorter ones are tried too.
    ends = [len(text), *(space.start() for space in reversed(list(re.finditer("[ /]", text))))][:3]
    if first_of_two := re.match(r"[^/]{8,}?(?= ?/ ?\S{3})", text):
        ends.insert(0, first_of_two.end())
    # What announces the first number of a list announces them all.
    before = _EARLIER_IN_A_LIST.sub("", candidate.before[-2 * _REACH :])[-_REACH:]
    if before != candidate.before[-_REACH:] and not (_TELEPHONE.search(before) or _LABEL.search(before)):
        before = candidate.before[-_REACH:]
    for end in ends:
        own = candidate.part(start, end)
        if own.stands_alone and not re.match(r"[-:]\d", own.after) and own.text[-1].isalnum():
            number = own.text.partition("x")[0].rstrip()
            if _is_phone(number, before, own.after[:_REACH], candidate.language):
                return start, end
            if _is_a_quantity(number, own.after):
                break
    return None


_OPEN, _CLOSE = "[(（]", "[)）]"
_BETWEEN_DIGITS = rf"{GAP}|\.| - |{SPACE}?/{SPACE}?|{GAP}?{_OPEN}|{_CLOSE}{GAP}?"
PHONE_NUMBER = Finder(
    rf"(?:{_OPEN}?[+＋]|{_OPEN})?{DIGIT}(?:(?:{_BETWEEN_DIGITS})?{DIGIT}){{6,16}}(?: ?x\d{{1,5}})?", _phone
)
