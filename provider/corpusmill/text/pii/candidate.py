"""A window that the prefilter found, with what stands around it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

CONTEXT_BYTES = 160
Span = tuple[int, int]

_GOES_ON_BEFORE = re.compile(r"([A-Za-z0-9_]|\d\.)\Z")
_GOES_ON_AFTER = re.compile(r"[A-Za-z0-9_]|\.\d")

# What typesetting and other keyboards make of digits, spaces and signs, for the patterns and for their finds.
_SPACES, _HYPHENS = "\xa0\u2009\u202f", "‐‑‒–−－ー"
# Arabic, Persian, the scripts of India, Thai, Lao, Tibetan, Burmese, Khmer and full width.
_ZEROS = (0x660, 0x6F0, *range(0x966, 0xD67, 0x80), 0xE50, 0xED0, 0xF20, 0x1040, 0x17E0, 0xFF10)
SPACE, GAP = f"[ {_SPACES}]", f"[ {_SPACES}{_HYPHENS}-]"
DIGIT = "[0-9" + "".join(f"{chr(zero)}-{chr(zero + 9)}" for zero in _ZEROS) + "]"
PLAIN = str.maketrans(_SPACES + _HYPHENS + "＋（）", " " * len(_SPACES) + "-" * len(_HYPHENS) + "+()")
PLAIN |= {zero + digit: ord("0") + digit for zero in _ZEROS for digit in range(10)}


def typeset(pattern: str) -> str:
    r"""The RE2 pattern, with any script's digits for `\d` and any space or hyphen for `[ -]`."""
    return pattern.replace(r"\d", DIGIT).replace("[ -]", GAP)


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
        by_a_comma = re.match(r"\d,", self.before[-2:]) or re.match(r",\d", self.after)
        if by_a_comma and self.text.isdigit() and len(self.text) < 12:
            return False
        return not (_GOES_ON_BEFORE.search(self.before[-2:]) or _GOES_ON_AFTER.match(self.after))

    def part(self, start: int, end: int) -> "Candidate":
        return Candidate(
            self.text[start:end], self.before + self.text[:start], self.text[end:] + self.after, self.language
        )


@dataclass(frozen=True)
class Finder:
    pattern: str
    """In RE2's syntax."""
    judge: Callable[[Candidate], Span | None]
    """The characters of the candidate that are personal data."""
