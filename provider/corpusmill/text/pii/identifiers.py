"""Payment cards, IBANs, US social security numbers and public IP addresses."""

import ipaddress
import re

from stdnum import iban, luhn
from stdnum.us import ssn

from corpusmill.text.pii.candidate import Candidate, Finder, Span, typeset

_REACH = 60
"""Of a cue, in characters."""

# One random number in ten passes Luhn's check, so a number also needs a major issuer's prefix and length, or a cue.
_ISSUED = re.compile(
    r"(4\d{3}|5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720|220[0-4]|6011|6[25]\d\d|64[4-9]\d|35\d\d)\d{12}"
    r"|3[47]\d{13}|3(0[0-5]|[68]\d)\d{11}"
)
CARD_CUE = re.compile(
    r"(?i)(?<![a-z])(?:(?:credit|debit|user|my|master|bank)?cards?(?:holder|number|no)?|cc|ccn|visa|amex|maestro|debit"
    r"|(?:kredit|bank|ec-)?karten?(?:nummer)?|cartes?|carta|tarjetas?|cartão|kart[ay]?|kort|betaalkaart)(?![a-z])"
    r"|\bкарт(?:[аыеу]|ой|очк)|カード|卡|카드|بطاقة|कार्ड"
)
# What a number is called, if it is called anything else, outweighs its prefix.
_OTHER_NAME = re.compile(
    r"(?i)(?<![a-z])(?:batch|lot|order|serial|invoice|tracking|ticket|parcel|shipment|reference|ref|id|sku|imei|seed"
    r"|barcode|item|part|sample|timestamp|hash|transaction)(?:[ _-]?(?:number|no\.?|id|code))?(?: is)?[\s:#=\"']{0,4}\Z"
)
_IN_CODE = re.compile(r"(?:\*\*|[\w)] [*/%+]) \Z|[a-z]\(\Z|\d{6}, \Z")


def _is_card(number: Candidate, in_a_row: bool) -> bool:
    digits, before = re.sub("[ -]", "", number.text), number.before[-_REACH:]
    if not (number.stands_alone and 12 <= len(digits) <= 19 and len(set(digits)) > 1 and luhn.is_valid(digits)):
        return False
    if CARD_CUE.search(f"{before} {number.after[:_REACH]}"):
        return True
    is_a_value = number.text.isdigit() and (
        _IN_CODE.search(before[-12:]) or re.match(r"[LU]\b| [+*%] \d|, \d{6}", number.after)
    )
    return bool(_ISSUED.fullmatch(digits)) and not (in_a_row or is_a_value or _OTHER_NAME.search(before))


def _card(candidate: Candidate) -> Span | None:
    # Four columns of a table, or four steps of a count, are no card.
    around = (re.search(r"(\b\d{4} )*\Z", candidate.before[-_REACH:]), re.match(r"( \d{4}\b)*", candidate.after))
    in_a_row = " " in candidate.text and sum(len(run[0].split()) for run in around if run) >= 2
    # The last short group may be a security code or an expiry month rather than part of the number.
    ends = (len(candidate.text), *([19] if len(re.split("[ -]", candidate.text)) == 5 else []))
    return next(((0, end) for end in ends if _is_card(candidate.part(0, end), in_a_row)), None)


CREDIT_CARD = Finder(typeset(r"\d{12,}|\d{4}[ -]\d{6}[ -]\d{4,5}|\d{4}(?:[ -]\d{4}){3}(?:[ -]\d{3}\b)?"), _card)


def _iban(candidate: Candidate) -> Span | None:
    """The window may run on into a word in capitals."""
    text = candidate.text[:48]
    ends = (len(text), *(gap.start() for gap in reversed(list(re.finditer("[ -]", text)))))
    return next(((0, end) for end in ends[:4] if iban.is_valid(text[:end], check_country=False)), None)


IBAN_CODE = Finder(
    typeset(
        r"\b(?:[A-Z]{2}[0-9]{2}(?:[ -]?[A-Z0-9]{4}){2,7}(?:[ -]?[A-Z0-9]{1,3})?|[a-z]{2}[0-9]{2}[a-z0-9]{11,30})\b"
    ),
    _iban,
)

SSN_CUE = re.compile(r"(?i)\bssn|social security")


def _ssn(candidate: Candidate) -> Span | None:
    text, before = candidate.text, candidate.before[-_REACH:]
    in_a_longer_code = re.search(r"\w[-/]\Z", before, re.ASCII) or re.match(r"-\d", candidate.after)
    is_likely = SSN_CUE.search(before) or (
        text.count("-") == 2 and not (in_a_longer_code or _OTHER_NAME.search(before))
    )
    return (0, len(text)) if candidate.stands_alone and is_likely and ssn.is_valid(re.sub("[ -]", "", text)) else None


US_SSN = Finder(typeset(r"\b[0-9]{3}(?:[ -][0-9]{2}[ -]|[0-9]{2})[0-9]{4}\b"), _ssn)

_NUMBERING = re.compile(
    r"(?i)(versi\w+|verze|wersj\w+|верси\w+|\bver\.?|\bv\.?|release|build|firmware|driver"
    r"|(?:upgrad|updat|downgrad)\w* (?:from|to)|kernel|section|chapter|§|版本"
    r"|バージョン|버전|\boid|identifier|[<>=~]=|[a-z]-|\brv:)[\s:=\"'(_]{0,12}\Z"
)
# A product and its version, as a browser names itself: "Chrome/120.0.6099.71".
_PRODUCT = re.compile(r"(?:\A|[\s(;\"'])(?!(?:ip|ipv4|host|inet|tcp|udp)/)[A-Za-z][\w-]*/\Z", re.IGNORECASE)
NETWORK_WORDS = "ip|ipv4|dns|address|host|from|ping|(name)?server|gateway"
_NETWORK_CUE = re.compile(rf"(?i)(\b({NETWORK_WORDS})\b[^\n.]{{0,12}}|://|@)\Z", re.ASCII)


def _is_ipv4(address: ipaddress.IPv4Address, before: str, after: str) -> bool:
    # "6.3.1.2" is a section or a version in any language, unless the words before it speak of a network.
    chapter, *sections = address.packed
    could_be_numbering = max(chapter, *sections[:2]) <= 32 or (chapter <= 99 and max(sections) <= 32)
    is_an_oid = (chapter, sections[0]) in ((1, 2), (1, 3), (2, 5))
    if (could_be_numbering or is_an_oid or sections[-1] == 0) and not _NETWORK_CUE.search(before):
        return False
    if _NUMBERING.search(before) or _PRODUCT.search(before) or sections[1:] == [0, 0]:
        return False
    return not (
        re.match(r"\w|\.\d|-[\d.]+-[a-z]|-(?:microsoft|generic|linux|rc|beta)", after, re.ASCII)
        or re.search(r"(\w|\d\.)\Z", before, re.ASCII)
    )


def _ip(candidate: Candidate) -> Span | None:
    text = candidate.text if candidate.text.endswith("::") else candidate.text.rstrip(":")
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    if not address.is_global or address.is_multicast:
        return None
    before = candidate.before[-_REACH:]
    if isinstance(address, ipaddress.IPv4Address):
        return (0, len(text)) if _is_ipv4(address, before, candidate.after) else None
    # `years[2000::4]` is a slice, and `2001::` a whole network.
    is_slice = re.fullmatch(r"\d+::\d+", text) and not _NETWORK_CUE.search(before)
    goes_on = re.match(r"\w", candidate.after, re.ASCII)
    return None if is_slice or goes_on or text.endswith("::") else (0, len(text))


# Public IPv6 addresses all lie in 2000::/3.
IP_ADDRESS = Finder(r"\d+(?:\.\d+){3,}|\b[23][0-9a-fA-F]{3}(?::[0-9a-fA-F]{0,4}){2,7}", _ip)
