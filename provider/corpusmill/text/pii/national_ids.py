"""Countries' numbers for people. One random number in ten passes a check digit, so it also needs a shape or a name."""

import re
from dataclasses import dataclass
from importlib import import_module

from corpusmill.text.pii.candidate import Candidate, Finder, Span, typeset


@dataclass(frozen=True)
class Scheme:
    module: str
    """Of python-stdnum."""
    names: str
    shape: str = ""
    """A spelling that nothing else has, and that needs no name beside it."""


_DATE = r"\d\d[01]\d[0-3]\d"
SCHEMES = (
    Scheme("be.nn", "rijksregister|registre national|niss|insz", r"\d\d\.[01]\d\.[0-3]\d-\d{3}\.\d\d"),
    Scheme("bg.egn", "егн|egn"),
    Scheme("br.cpf", "cpf", r"\d{3}\.\d{3}\.\d{3}-\d\d"),
    Scheme("ca.sin", "social insurance|assurance sociale|SIN"),
    Scheme("ch.ssn", "ahv|avs", r"756\.\d{4}\.\d{4}\.\d\d"),
    Scheme("cl.rut", "RUT", r"\d{1,2}\.\d{3}\.\d{3}-[0-9kK]"),
    Scheme("cn.ric", "身份证|身分證|身份證|resident id", r"[1-8]\d{5}(?:19|20)" + _DATE + r"\d{3}[0-9Xx]"),
    Scheme("cz.rc", "rodné číslo|rodného čísla|rč|r\\.č|birth number", r"\d\d[0156]\d[0-3]\d/\d{4}"),
    Scheme("de.idnr", "steuer-?id|identifikationsnummer|idnr"),
    Scheme("ee.ik", "isikukood"),
    Scheme("es.dni", "dni|d\\.n\\.i|NIF", r"\d{8}-?[A-HJ-NP-TV-Z]"),
    Scheme("es.nie", "NIE|NIF", r"[XYZ]-?\d{7}-?[A-HJ-NP-TV-Z]"),
    Scheme("fi.hetu", "henkilötunnu|hetu|sotu", r"[0-3]\d[01]\d{3}[-A]\d{3}[A-Y]"),
    Scheme("fr.nir", "sécurité sociale|sécu|nir|insee|carte vitale", r"[12] \d\d [01]\d [0-9][0-9AB] \d{3} \d{3} \d\d"),
    Scheme("gb.nhs", "nhs"),
    Scheme("hr.oib", "oib"),
    Scheme("ie.pps", "ppsn?"),
    Scheme("il.idnr", 'תעודת זהות|ת"ז|ת\\.ז|ת״ז|teudat zehut'),
    Scheme("in_.aadhaar", "aadhaa?r|uidai|आधार"),
    Scheme("it.codicefiscale", "codice fiscale|c\\.f", r"[A-Z]{6}\d\d[A-EHLMPR-T]\d\d[A-Z]\d{3}[A-Z]"),
    Scheme("jp.in_", "マイナンバー|個人番号"),
    Scheme("kr.rrn", "주민등록|주민번호|resident registration", _DATE + r"-[1-8]\d{6}"),
    Scheme("mx.curp", "curp", r"[A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z0-9]\d"),
    Scheme("nl.bsn", "bsn|burgerservice|sofinummer"),
    Scheme("no.fodselsnummer", "fødselsn|fnr|personnummer"),
    Scheme("pl.pesel", "pesel"),
    Scheme("pt.nif", "NIF|contribuinte"),
    Scheme("ro.cnp", "cnp|cod(?:ul)? numeric personal"),
    Scheme("se.personnummer", "personnummer|personnr|pnr", r"(?:19|20)" + _DATE + r"-\d{4}"),
    Scheme("th.pin", "บัตรประชาชน|ประจำตัวประชาชน", r"\d-\d{4}-\d{5}-\d\d-\d"),
    Scheme("tr.tckimlik", "k[iİ]ml[iİ]k|tckn|t\\.?c\\.? no"),
    Scheme("za.idnr", "south african id|sa id|identiteitsnommer"),
)
_ANY_SCHEME = "national id|personal id|tax id|citizen id|identity card|identity number|personal number|personal code"
_MOST_BETWEEN = 30
_NUMBER = r"[A-Z]{0,6}\d(?:[ .+/-]?[0-9A-Z]|[ .+/-]?\d){6,19}[kx]?"
_FEWEST_DIGITS = 7


def _as_pattern(names: str) -> str:
    """A name in capitals is an ordinary word in any other case. Most names may go on, as inflected words do."""
    patterns = []
    for name in names.split("|"):
        bound = r"\b" if name[0].isascii() else ""
        patterns.append(rf"\b{name}\b" if name.isupper() else f"{bound}(?i:{name})")
    return "|".join(patterns)


def _is_valid(scheme: Scheme, number: str) -> bool:
    digits = re.sub(r"\D", "", number)
    if len(digits) < _FEWEST_DIGITS or len(set(digits)) == 1:
        return False
    # Czech numbers of nine digits have no check digit.
    is_checked = not (scheme.module == "cz.rc" and len(digits) == 9)
    return is_checked and bool(import_module(f"stdnum.{scheme.module}").is_valid(number))


def _is_named(scheme: Scheme, before: str) -> bool:
    # To RE2, only ASCII letters make a word.
    names = _as_pattern(f"{scheme.names}|{_ANY_SCHEME}").replace(r"\b", r"(?a:\b)")
    return re.search(rf"(?:{names})\D{{0,{_MOST_BETWEEN}}}\Z", before) is not None


def _national_id(candidate: Candidate) -> Span | None:
    for found in re.finditer(rf"(?<![A-Za-z0-9])(?=({_NUMBER}))", candidate.text):
        start, window = found.start(), found[1]
        # The window may run on into the next number, or a word in capitals.
        for length in (len(window), *(gap.start() for gap in reversed(list(re.finditer("[ ./]", window))))):
            own = candidate.part(start, start + length)
            is_in_a_code = re.search(r"[\w][-/]\Z", own.before[-2:], re.ASCII) or re.match(r"[-/]\d", own.after)
            for scheme in SCHEMES if own.stands_alone else ():
                has_its_shape = scheme.shape and not is_in_a_code and re.fullmatch(scheme.shape, own.text)
                if (has_its_shape or _is_named(scheme, own.before[-60:])) and _is_valid(scheme, own.text):
                    return start, start + length
    return None


_NAMES = _as_pattern("|".join([*(scheme.names for scheme in SCHEMES), _ANY_SCHEME]))
_SHAPES = "|".join(scheme.shape for scheme in SCHEMES if scheme.shape)
NATIONAL_ID = Finder(rf"(?:{_NAMES})[^0-9\x00]{{0,{_MOST_BETWEEN}}}?{typeset(_NUMBER)}|\b(?:{_SHAPES})\b", _national_id)
