"""The default language detector: CLD2, and a second opinion where that is unsure."""

import re
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.recipe.languages import UNDETERMINED, language_code
from corpusmill.text.ngrams import STEPS, ngram_scores, ngram_table

_CLOSE_KIN = (("bs", "hr", "sr", "sl", "mk", "bg"), ("id", "ms"), ("da", "nn", "no", "sv"), ("xh", "zu"), ("st", "tn"))
_KIN = {code: group for group in _CLOSE_KIN for code in group}
_IN_OTHER_SCRIPTS = ("ar", "be", "bg", "fa", "kk", "mk", "mn", "ru", "uk", "ur")
# Lingua counted less text in these than in their neighbours, which would otherwise win too often. For each n-gram.
_HANDICAPS = {"bs": 0.06, "ms": 0.06, "no": 0.06}
_HEAD_START = 4
"""Of CLD2's guess, as a natural logarithm."""
# CLD2's strength is its evidence for each kilobyte. It is about 1,100 for prose, and under 600 for a wild guess.
_STRONG, _WEAK, _FAINT = 850, 600, 400
_SHORT_TEXT = 400
_CHARACTERS_TO_READ = 400
_FEWEST_NGRAMS = 12
_NOT_LATIN = re.compile("[\u0370-\u1dff\u1f00-\u1fff\u2e80-\ud7ff\uf900-\ufdff\ufe70-\ufeff]+")
_LATIN = re.compile("[A-Za-z]+")
_ENGLISH = re.compile(r"\b(?:the|a|and|of|to|in|is|for|with|all|on|at|by)\b")
# Common words of Hindi and Urdu, Bengali, Tamil, Arabic, Persian, Russian, Greek and Japanese, as they are typed.
_ROMANIZED = frozenset(
    "aaj apne aur bahut bhi hai hain hoga hoon hum ka kal kar karna ke ki ko kuch kya lekin maine mein mera mujhe nahi "  # noqa: SIM905
    "nahin raha rahi saath se tha thi toh tum woh yaar yeh ami amar ache kore tumi enna illa irukku naan romba ku "
    "ana enta ento mesh elly awy kteer shu wallah yalla ast kheili mikham chto eto kak mne ochen menya einai kai gia "
    "desu watashi wa ga".split()
)
# Lingua has Serbian only in Cyrillic. These spellings tell it from Bosnian and Croatian.
_SERBIAN = re.compile(
    r"(?i)\b(?:[go]v?de|uvek|pre|posle|dve|deo|de[ct][aeu]|vreme|lep|mlek|hleb|mest|mesec|čovek|nedelj|sledeć|predsed|re[čš])(?:\b|(?<=\w{4}))"
)
_SMALL_WORD = re.compile("(?<![A-Za-z])[a-z]+(?![A-Za-z])")


class Guess(NamedTuple):
    code: str
    share: float
    strength: float


def first_guess(sample: str) -> Guess:
    import pycld2

    guesses = pycld2.detect(sample, isPlainText=True, bestEffort=True)[2]
    known = [guess for guess in guesses if guess[1] != "un"]
    _, code, percent, strength = known[0] if known else ("", UNDETERMINED, 0, 0)
    if code == "ru":
        # CLD2 leaves up to two thirds of plain Russian unassigned.
        percent = min(3 * percent, 100 - sum(other[2] for other in known[1:]))
    return Guess(language_code(code), percent / 100, strength)


def _without_foreign_names(sample: str, guess: Guess) -> tuple[str, Guess]:
    """In another script, names of products stay Latin, and CLD2 may count them as the text's language.

    Latin prose is mostly small words, so only those are weighed against the other script.
    """
    if (guess.share > 0.9 and guess.code != "en") or sample.isascii() or not _NOT_LATIN.search(sample):
        return sample, guess
    others = len("".join(_NOT_LATIN.findall(sample)).encode())
    latin, small = (sum(map(len, pattern.findall(sample))) for pattern in (_LATIN, _SMALL_WORD))
    is_english = len(set(_ENGLISH.findall(sample.lower()))) > 1
    if not latin or others <= (latin if is_english else max(small, latin / 4)):
        return sample, guess
    second = first_guess(rest := _LATIN.sub("", sample))
    share = 0.0 if second.code == UNDETERMINED else others / (others + (small + latin) / 2)
    return rest, second._replace(share=max(share, guess.share * (guess.code == second.code)))


def _between(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


def _unmixed(english: str) -> float:
    """CLD2 passes over the words that it does not know, so a few English ones can carry a romanized text."""
    words = english[:_SHORT_TEXT].lower().split()
    foreign = _ROMANIZED.intersection(words)
    return 1 - _between(sum(map(foreign.__contains__, words)) / len(words), 0.02, 0.2) if len(foreign) > 1 else 1.0


def _is_unsure(sample: str, guess: Guess, known: Container[str]) -> bool:
    if guess.code in known:
        return guess.code in _KIN or guess.strength < _STRONG or (guess.share < 0.9 and len(sample) < _SHORT_TEXT)
    return guess.strength < _STRONG and (guess.code == UNDETERMINED or not _NOT_LATIN.search(sample))


def _decide(sample: str, guess: Guess, code: str, fit: float, own_fit: float, is_known: bool) -> tuple[str, float]:
    """`code` is the second detector's. A fit is 1 for usual prose of a language, and about 0.5 for a romanized text."""
    if not is_known:
        if fit < 0.7 or guess.strength > _WEAK + 100 or (len(sample) > _SHORT_TEXT and guess.code != UNDETERMINED):
            return guess.code, guess.share * _between(guess.strength, _WEAK / 2, _WEAK + 200)
    elif len(sample) > _SHORT_TEXT and guess.strength > _WEAK and code not in _KIN.get(guess.code, ()):
        code = guess.code
    if guess.code == "sr" and code in ("bs", "hr") and (len(sample) > _SHORT_TEXT or _SERBIAN.search(sample)):
        return guess.code, guess.share
    if code == guess.code:
        fit = own_fit + max(guess.strength - _WEAK, 0) / 1000
    if code == guess.code == "en" and guess.strength > _FAINT:
        # Jargon and lists fit no better than romanized text does, so its commonest words have to tell them apart.
        fit = max(fit, 0.8)
    return code, (guess.share or 0.5) * (1.0 if code in _IN_OTHER_SCRIPTS else _between(fit, 0.55, 0.85))


class Cld2:
    """The score is the share of the sample that is in the language, less if its spelling is unlike that language's."""

    def languages(self) -> set[str]:
        import pycld2

        return {language_code(code) for name, code in pycld2.LANGUAGES if name in pycld2.DETECTED_LANGUAGES}

    def detect(self, samples: list[str]) -> Sequence[tuple[str, float]]:
        table = ngram_table()
        column_of = {code: column for column, code in enumerate(table.codes)}
        firsts = [_without_foreign_names(sample, first_guess(sample)) for sample in samples]
        found = [(guess.code, guess.share) for _, guess in firsts]
        rows = [row for row, first in enumerate(firsts) if _is_unsure(*first, column_of)]
        texts = [firsts[row][0] for row in rows]
        strides = np.array([1 + len(text) // _CHARACTERS_TO_READ for text in texts], np.int64)
        small, capitalized = ngram_scores(pa.array(texts, pa.large_string()), strides)
        # Names are often foreign, so they count half for the choice, and not at all for the fit.
        sums, places = small + capitalized / 2, np.arange(len(rows))
        guessed = np.array([column_of.get(firsts[row][1].code, -1) for row in rows], np.int64)
        odds = sums[:, :-1] / STEPS + sums[:, -1:] * [_HANDICAPS.get(code, 0) for code in table.codes]
        odds[places, guessed] += _HEAD_START * (guessed >= 0)
        best, prose = odds.argmax(axis=1), np.where(small[:, -1:] >= _FEWEST_NGRAMS, small, sums)
        fits, own_fits = (prose[places, one] / prose[:, -1].clip(1) / table.expected[one] for one in (best, guessed))
        verdicts = zip(rows, best.tolist(), fits.tolist(), own_fits.tolist(), (guessed >= 0).tolist(), strict=True)
        for row, column, *rest in verdicts:
            found[row] = _decide(*firsts[row], table.codes[column], *rest)
        return [
            (code, score * _unmixed(own) if code == "en" else score)
            for own, (code, score) in zip(samples, found, strict=True)
        ]
