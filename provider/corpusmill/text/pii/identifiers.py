"""E-mail addresses, payment cards, IBANs, US social security numbers and public IP addresses."""

import ipaddress
import re

from corpusmill.text.pii.candidate import GAP, Candidate, Finder
from corpusmill.text.pii.presidio import recognize

Span = tuple[int, int] | None

_LETTERS = r"A-Za-z0-9\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{24F}\x{391}-\x{3CE}\x{400}-\x{45F}"
# RFC 5321's limits. They also bound Presidio's pattern, which is quadratic.
_LONGEST_MAILBOX, _LONGEST_DOMAIN = 64, 255


def _email(candidate: Candidate) -> Span:
    at = candidate.text.index("@")
    start = max(at - _LONGEST_MAILBOX, 0)
    window = candidate.text[start : at + _LONGEST_DOMAIN]
    # A missing space can join the next sentence to the address: "ann@example.org.Thanks", "ann@example.org-we reply".
    for attempt in (window, re.sub(r"-[^.@]*\Z", "", window), window.rpartition(".")[0]):
        if span := recognize("EMAIL_ADDRESS", attempt):
            return start + span[0], start + span[1]
    return None


EMAIL_ADDRESS = Finder(rf"[{_LETTERS}_](?:[{_LETTERS}._%+'-]*)@[{_LETTERS}-]+(?:\.[{_LETTERS}-]+)+", _email)

# One random number in ten passes Luhn's check, so a number also needs a major issuer's prefix and length, or a cue.
_ISSUED = re.compile(
    r"(4\d{3}|5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720|220[0-4]|6011|6[25]\d\d|64[4-9]\d|35\d\d)\d{12}"
    r"|3[47]\d{13}|3(0[0-5]|[68]\d)\d{11}"
)
CARD_CUE = re.compile(r"(?i)card|\bcc\b|visa\b|amex|maestro|karte|carte|tarjeta|cartão|карт|カード|卡|카드")


def _card(candidate: Candidate) -> Span:
    groups = re.split("[ -]", candidate.text)
    # Four columns of a table, or four steps of a count, are no card.
    around = (re.search(r"(\b\d{4} )*\Z", candidate.before), re.match(r"( \d{4}\b)*", candidate.after))
    in_a_row = " " in candidate.text and sum(len(run[0].split()) for run in around if run) >= 2
    # The last short group may be a security code or an expiry month rather than part of the number.
    for text in (candidate.text, *([candidate.text[:19]] if len(groups) == 5 else [])):
        alone = Candidate(text, candidate.before, candidate.text[len(text) :] + candidate.after, "").stands_alone
        issued = _ISSUED.fullmatch(re.sub("[ -]", "", text)) and not in_a_row
        likely = issued or CARD_CUE.search(candidate.before + candidate.after)
        if alone and likely and len(set(text) - set(" -")) > 1 and (span := recognize("CREDIT_CARD", text)):
            return span
    return None


CREDIT_CARD = Finder(
    r"\d{12,}|\d{4}[ -]\d{6}[ -]\d{4,5}|\d{4}(?:[ -]\d{4}){3}(?:[ -]\d{3}\b)?".replace("[ -]", GAP), _card
)


def _iban(candidate: Candidate) -> Span:
    return recognize("IBAN_CODE", candidate.text[:48].upper())


_IBAN = r"\b(?:[A-Z]{2}\d\d(?:[ -]?[A-Z0-9]{4}){2,7}(?:[ -]?[A-Z0-9]{1,3})?|[a-z]{2}\d\d[a-z0-9]{11,30})\b"
IBAN_CODE = Finder(_IBAN.replace("[ -]", GAP), _iban)

SSN_CUE = re.compile(r"(?i)\bssn|social security")


def _ssn(candidate: Candidate) -> Span:
    in_a_longer_code = re.search(r"\w-\Z", candidate.before, re.ASCII) or re.match(r"-\d", candidate.after)
    cued = SSN_CUE.search(candidate.before)
    if not candidate.stands_alone or not (cued or (candidate.text.count("-") == 2 and not in_a_longer_code)):
        return None
    return recognize("US_SSN", candidate.text)


US_SSN = Finder(rf"\b\d{{3}}(?:{GAP}\d\d{GAP}|\d\d)\d{{4}}\b", _ssn)

_NUMBERING = re.compile(
    r"(?i)(versi\w+|verze|wersj\w+|верси\w+|\bver\.?|\bv\.?|release|build|firmware|kernel|section|chapter|§|版本"
    r"|バージョン|버전|\boid|[<>=]=|[a-z]-)[\s:\"'(]{0,3}\Z"
)
NETWORK_WORDS = "ip|ipv4|dns|address|host|from|ping|(name)?server|gateway"
_NETWORK_CUE = re.compile(rf"(?i)(\b({NETWORK_WORDS})\b[^\n.]{{0,12}}|://|@)\Z", re.ASCII)


def _ip(candidate: Candidate) -> Span:
    text = candidate.text if candidate.text.endswith("::") else candidate.text.rstrip(":")
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    if not address.is_global or address.is_multicast:
        return None
    if address.version == 4:
        # "6.3.1.2" is a section or a version in any language, unless the words before it speak of a network.
        chapter, *sections = address.packed
        could_be_numbering = max(chapter, *sections[:2]) <= 32 or (chapter <= 99 and max(sections) <= 32)
        if _NUMBERING.search(candidate.before) or (could_be_numbering and not _NETWORK_CUE.search(candidate.before)):
            return None
        goes_on = re.match(r"\w|\.\d|-[\d.]+-[a-z]", candidate.after, re.ASCII)
        if goes_on or re.search(r"(\w|\d\.)\Z", candidate.before, re.ASCII):
            return None
    return (0, len(text)) if recognize("IP_ADDRESS", text) else None


# Public IPv6 addresses all lie in 2000::/3.
IP_ADDRESS = Finder(r"\d+(?:\.\d+){3,}|\b[23][0-9a-fA-F]{3}:[0-9a-fA-F]{1,4}(?::[0-9a-fA-F]{0,4}){2,7}", _ip)
