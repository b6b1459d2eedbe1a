"""For near duplicates: the characters that are other spellings of plainer ones, and the signs that carry a meaning."""

import unicodedata
from functools import cache

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.characters import DIGIT, NEWLINE, SPACE, UNSPACED, WORDLIKE, next_point, tables
from corpusmill.text.derived import derived
from corpusmill.text.kernels import kernel

# Further classes, in the bits that `characters` leaves free.
FOLDS = 2048
"""Stands for no, one or several other characters."""
SIGN = 4096
ACCENT = 8192

_MINUS, _STAR, _SLASH, _BANG, _EQUALS, _HASH, _LESS, _GREATER, _BRACKET = b"-*/!=#<>("
_LONGEST_LEAD = 40


def _plainer(character: str) -> str:
    if character in "−–‐‑‒":
        return "-"
    if (
        character in "™℠"
        or unicodedata.category(character) == "Cf"
        or "VARIATION SELECTOR" in unicodedata.name(character, "")
    ):
        return ""
    plain = unicodedata.normalize("NFKD", character)
    # 10² is not 102.
    is_raised = unicodedata.decomposition(character).startswith(("<super>", "<sub>")) and not plain.isalpha()
    if is_raised or plain == character:
        return character
    return "".join(map(_plainer, plain))


@derived()
def _folding() -> tuple[Array, ...]:
    added = np.zeros(len(tables()[0]), np.uint16)
    sizes, spellings = np.zeros(len(added) + 1, np.int32), list[int]()
    for point, character in enumerate(map(chr, range(len(added) - 1))):
        if (category := unicodedata.category(character)) in ("Cn", "Cs", "Co"):
            continue
        if (plain := _plainer(character)) != character:
            added[point], sizes[point + 1] = FOLDS, len(plain)
            spellings += map(ord, plain)
        elif unicodedata.combining(character):
            added[point] = ACCENT
        elif category in ("Sm", "Sc", "So") or character in "-*/!#%‰&^":
            # Rules, frames and bullets are layout.
            added[point] = SIGN * (character not in "|©®" and not "─" <= character <= "◿")
    return added, np.cumsum(sizes, dtype=np.int32), np.array(spellings, np.int32)


@cache
def folding_tables(folds: bool) -> tuple[Array, Array, Array, Array]:
    """The classes, the lower cases, and where in the last array the plainer spelling of each character starts."""
    (classes, lower), (added, starts, spellings) = tables(), _folding()
    return classes | added * np.uint16(folds), lower, starts, spellings


@kernel
def carries_meaning(sign: int, before: int, data: Array, first: int, at: int, end: int, classes: Array) -> bool:
    """`before` is the class of the character before the sign, `at` is just behind it, and `first` starts the text."""
    following = next_point(data, at)[0] if at < end else NEWLINE
    after = classes[following]
    if sign == _MINUS:
        # A hyphen follows a word, a dash or a bullet has a space after it, and a rule has more of its kind.
        is_in_a_run = following == _MINUS or (at - 1 > first and data[at - 2] == _MINUS)
        follows_a_word = before & WORDLIKE and not (before & UNSPACED and after & DIGIT)
        return not (is_in_a_run or follows_a_word or after & SPACE)
    if sign == _BANG:
        return bool(following == _EQUALS or ((after & WORDLIKE or following == _BRACKET) and not before & WORDLIKE))
    if sign == _HASH:
        return bool(before & WORDLIKE and not after & WORDLIKE)
    if sign == _LESS or (sign == _STAR and before & WORDLIKE and after & WORDLIKE):
        return True
    if sign in (_STAR, _SLASH) and not before & after & (DIGIT | SPACE):
        return False
    # At the start of a line, a sign is a bullet, a rule or the mark of a quotation.
    back = at - 1
    while data[back] & 0xC0 == 0x80:
        back -= 1
    for place in range(back - 1, max(back - _LONGEST_LEAD, first) - 1, -1):
        if data[place] == NEWLINE:
            break
        if data[place] > 127 or classes[data[place]] & WORDLIKE:
            return True
    return bool(after & DIGIT)
