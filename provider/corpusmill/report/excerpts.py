"""Short passages of redacted texts."""

import os

CHARACTERS = 420
READ_CHARACTERS = 6000
"""So much of a text is redacted, to choose a passage from."""
# Personal data that the end of what was read has cut in two is not recognized, so that end is never shown.
_MARGIN = 200
_BEFORE_A_DIFFERENCE = 140
_BEFORE_A_PASSAGE = 80
REPEATED_PASSAGE = "repeated_passage"
"""Stands for the reason in an example of a document that was cut, and not dropped."""


def safe_part(redacted: str, is_whole: bool) -> str:
    return redacted if is_whole else redacted[:-_MARGIN] + "…"


def excerpt(text: str, beside: str | None = None) -> str:
    """From the start, or from just before the first difference to the text that it stands `beside`."""
    same = 0 if beside in (None, text) else len(os.path.commonprefix([text, beside or ""]))  # noqa: RUF071
    return _from(text, 0 if same < CHARACTERS - _BEFORE_A_DIFFERENCE else same - _BEFORE_A_DIFFERENCE)


def excerpt_at(text: str, passage: int) -> str:
    return _from(text, max(passage - _BEFORE_A_PASSAGE, 0))


def _from(text: str, start: int) -> str:
    passage = text[start : start + CHARACTERS]
    return "…" * (start > 0) + passage + "…" * (start + CHARACTERS < len(text))
