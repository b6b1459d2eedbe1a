"""E-mail addresses, also as they are written to escape a URL or a harvester."""

import re
import unicodedata
from functools import cache
from typing import Any

from corpusmill.text.pii.candidate import Candidate, Finder, Span

# Latin with its combining accents, Greek and Cyrillic. A script without spaces would run on into the sentence.
_LETTERS = r"A-Za-z0-9À-ÖØ-öø-ɏ" "\u0300-\u036f" r"Α-ώЀ-џḀ-ỿ０-９Ａ-Ｚａ-ｚ"
_AT = r"(?:[@＠﹫]| @ |%40|\\u0040|&#0*64;|&#[xX]0*40;|&commat;| ?[\[({] ?(?i:at|ät|@) ?[\])}] ?)"
_DOT = r"(?:[.．]|%2[Ee]|&#0*46;| ?[\[({] ?(?i:dot|punkt|\.) ?[\])}] ?)"
_NAME = rf"[{_LETTERS}_](?:[{_LETTERS}_%+'’-]|{_DOT})*"
_IN_WORDS = r"\b[a-z0-9._-]+(?: dot [a-z0-9_-]+)* at [a-z0-9-]+(?: dot [a-z0-9-]+)* dot (?:com|org|net|edu|gov|de|uk)\b"
# Papers list their authors as {ann,ben}@example.org.
_NAMES = rf"[{{\[(] ?{_NAME}(?: ?[,;|] ?{_NAME})* ?[}}\])] ?"
_AT_SIGN, _DOT_SIGN = re.compile(_AT), re.compile(_DOT)
_LONGEST_MAILBOX, _LONGEST_DOMAIN = 64, 255  # RFC 5321
_LONGEST_LIST = 400
_OLD_ENDINGS = re.compile("com|org|net|edu|gov|mil|int|info|biz|[a-z]{2}")
_NEXT_SENTENCE = re.compile(r"\.(?:[A-Z][a-z]*|\d+)\Z|(?<=\.(?:com|org|net|edu))\.[a-z]+\Z")
_LOGINS = ("git", "hg", "svn")
_IN_AN_EXPRESSION = re.compile(r"(?: [=+*/]|\breturn) \(?\Z")
_IS_AN_ACCOUNT = re.compile(
    r"(?:://(?:[^\s/@]*:)?|\b(?:ssh|scp|sftp|rsync|ssh-copy-id)(?: +-\S+(?: +[^\s-]\S*)?)* +)\Z"
)


@cache
def _split_host() -> Any:
    from tldextract import TLDExtract

    # By default it would fetch the public suffix list. This reads the copy that ships with it.
    return TLDExtract(suffix_list_urls=(), cache_dir=None)


def _is_a_domain(labels: list[str]) -> bool:
    # In `k.mT` the case changes as it does in code.
    if len(labels) < 2 or re.search("[a-z][A-Z]", labels[-1]) or not all(label.strip("-") for label in labels):
        return False
    return bool(_split_host()(unicodedata.normalize("NFKC", ".".join(labels)).lower()).suffix)


def _is_code(mailbox: str, labels: list[str], candidate: Candidate) -> bool:
    """A matrix product, a login on a host, or the address of a repository."""
    has_a_path = re.match(r":(?:[/~]|[\w./~-]+\.git\b)", candidate.after)
    if has_a_path or mailbox in _LOGINS or _IS_AN_ACCOUNT.search(candidate.before):
        return True
    is_terse = len(labels) == 2 and len(labels[0]) <= 2 and len(mailbox) <= 2
    in_an_expression = _IN_AN_EXPRESSION.search(candidate.before[-9:])
    if not _OLD_ENDINGS.fullmatch(labels[-1].lower()):
        is_a_key = re.search(r"(?i)mail\w* = \Z", candidate.before)
        return bool(
            is_terse or labels[0] == "self" or re.fullmatch(r"\d+x?", labels[0]) or (in_an_expression and not is_a_key)
        )
    return bool(is_terse and len(labels[-1]) == 2 and (in_an_expression or candidate.after[:1] == "("))


def _email(candidate: Candidate) -> Span | None:
    text = candidate.text
    if not (signs := list(_AT_SIGN.finditer(text))):
        return 0, len(text)
    at = signs[-1]
    is_list = text[0] in "{[(" and at.start() <= _LONGEST_LIST
    start = 0 if is_list else max(at.start() - _LONGEST_MAILBOX, 0)
    start += text[start] == "."
    domain = text[at.end() : at.end() + _LONGEST_DOMAIN]
    # A missing space can join the next sentence to the address: "ann@example.org.Thanks", "ann@example.org-we reply".
    for own in (domain, re.sub(r"-[^.]*\Z", "", domain), _NEXT_SENTENCE.sub("", domain)):
        if _is_a_domain(labels := _DOT_SIGN.split(own)):
            end = at.end() + len(own)
            # With spaces, `a @ b.data` is far more often a product, and `met (at) home.It` a sentence.
            is_a_product = (at[0] == " @ " or (" " in at[0] and labels[-1].istitle())) and not re.fullmatch(
                "com|org|net|edu|gov", labels[-1]
            )
            return (
                None
                if is_a_product or _is_code(text[start : at.start()], labels, candidate.part(start, end))
                else (start, end)
            )
    return None


EMAIL_ADDRESS = Finder(rf"(?:{_NAME}|{_NAMES}){_AT}[{_LETTERS}-]+(?:{_DOT}[{_LETTERS}-]+)+|(?i:{_IN_WORDS})", _email)
