"""One set of language codes, whichever detector or user wrote them: ISO 639-1 where it exists, else ISO 639-3."""

import re
from functools import cache
from typing import Annotated

from pydantic import AfterValidator

UNDETERMINED = "und"

_RENAMED = {
    # CLD2's withdrawn codes, and its words for "no language".
    "iw": "he",
    "jw": "jv",
    "un": UNDETERMINED,
    "xx": UNDETERMINED,
    "xxx": UNDETERMINED,
    "zzp": UNDETERMINED,
    # Detectors disagree on whether Bokmål is "no" or "nb", and Filipino "tl" or "fil".
    "nb": "no",
    "fil": "tl",
    # GlotLID names a member where the others name its group.
    "aii": "syr",
    "bho": "bh",
    "mww": "hmn",
    "pbt": "ps",
}
# lid.176 has Wikipedia's code for Alemannic, which to everyone else is Tosk Albanian.
_RELABELLED = {"__label__als": "gsw"}


@cache
def language_code(label: str) -> str:
    """`en`, `EN`, `en-GB` and `__label__eng_Latn` are all `en`. The result is safe in a path."""
    code = _RELABELLED.get(label, label).removeprefix("__label__").lower()
    if tagged := re.fullmatch(r"([a-z]{2,3})[-_]([a-z]{2}|[a-z]{4})", code):
        code = tagged[1]
    if len(code) == 3 and code not in _RENAMED:
        from babel.core import get_global

        code = get_global("language_aliases").get(code, code).partition("_")[0]
    return re.sub(r"[^a-z0-9]+", "-", _RENAMED.get(code, code)).strip("-") or UNDETERMINED


LanguageCode = Annotated[str, AfterValidator(language_code)]
