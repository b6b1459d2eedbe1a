"""A window that the prefilter found, with what stands around it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

CONTEXT_BYTES = 64

_GOES_ON_BEFORE = re.compile(r"([A-Za-z0-9_]|\d\.)\Z")
_GOES_ON_AFTER = re.compile(r"[A-Za-z0-9_]|\.\d")

# What typesetting and East Asian keyboards make of digits, spaces and hyphens, for the patterns and for their finds.
_SPACES, _HYPHENS, _WIDE_DIGITS = "\xa0\u2009\u202f", "‐‑‒–−－", "０１２３４５６７８９"
SPACE, GAP, DIGIT = f"[ {_SPACES}]", f"[ {_SPACES}{_HYPHENS}-]", f"[0-9{_WIDE_DIGITS}]"
PLAIN = str.maketrans(_SPACES + _HYPHENS + _WIDE_DIGITS, " " * len(_SPACES) + "-" * len(_HYPHENS) + "0123456789")


@dataclass(frozen=True)
class Candidate:
    text: str
    before: str
    after: str
    language: str

    @property
    def stands_alone(self) -> bool:
        """Not a piece of a longer word, decimal or dotted number. A neighbouring Han character is no such piece."""
        # Beside a long or a grouped number, a comma is a table's, not a decimal's.
        by_a_comma = re.search(r"\d,\Z", self.before) or re.match(r",\d", self.after)
        if by_a_comma and self.text.isdigit() and len(self.text) < 12:
            return False
        return not (_GOES_ON_BEFORE.search(self.before[-2:]) or _GOES_ON_AFTER.match(self.after))

    @property
    def whole(self) -> tuple[int, int]:
        return 0, len(self.text)


@dataclass(frozen=True)
class Finder:
    pattern: str
    """In RE2's syntax."""
    judge: Callable[[Candidate], tuple[int, int] | None]
    """The characters of the candidate that are personal data."""
