"""A window that the prefilter found, with what stands around it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

CONTEXT_BYTES = 64

_GOES_ON_BEFORE = re.compile(r"([A-Za-z0-9_]|\d[.,])\Z")
_GOES_ON_AFTER = re.compile(r"[A-Za-z0-9_]|[.,]\d")


@dataclass(frozen=True)
class Candidate:
    text: str
    before: str
    after: str
    language: str

    @property
    def stands_alone(self) -> bool:
        """Not a piece of a longer word, decimal or dotted number. A neighbouring Han character is no such piece."""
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
