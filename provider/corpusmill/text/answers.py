"""Reads the label out of a language model's answer. In doubt there is none, since a wrong one would go unnoticed."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from corpusmill.recipe.llm import are_numbers

_THOUGHTS = re.compile(r"(?s)\A.*</think>|<think>.*")
_DECORATION = " \t*_`\"'“”[]()#.!"
_NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")
_BEFORE_A_REASON = re.compile(r"(?<=\S)[.,:;!] (?=\D)| [-–—(] ?(?=\D)")
_ALTERNATIVE = re.compile(r"(?i)(or|to|maybe|perhaps)\b")
_NAME_OF_A_LABEL = re.compile(r"(?i)(?!.*(confiden|certain)).*\b(score|rating|label|answer|verdict|category|class)\W*")
_VERDICT = re.compile(
    r"(?i).*\b(?:(?:rate|score|give) .*?\b(?:a|an|as|at|it)|(?:is|be) an?|(?:score|rating) (?:is|of)) (\S+)"
)
_DENIAL = re.compile(r"(?i)\b(not|no|never|cannot|unable|sorry)\b|n['’]t\b")
_MOST_WORDS = 16


def _in_json(answer: str) -> list[str] | None:
    with suppress(ValueError):
        if isinstance(found := json.loads(answer.strip("`").removeprefix("json")), dict):
            return [str(value) for name, value in found.items() if _NAME_OF_A_LABEL.fullmatch(name.replace("_", " "))]
    return None


class LabelReader:
    def __init__(self, labels: Sequence[str]) -> None:
        self._are_numbers = are_numbers(list(labels))
        # "3/10" is on another scale than ours, and so no 3.
        top = re.escape(max(labels, key=float)) if self._are_numbers else ""
        self._scale = re.compile(
            rf"(?i)(?<=[0-9])\s*(?:/|out of)\s*{top}\b|\b(?:from|scale of) [0-9]+ ?(?:to|-) ?{top}\b"
        )
        # The # of C# is no decoration.
        self._decoration = "".join(set(_DECORATION) - {end for label in labels for end in (label[0], label[-1])})
        self._labels = {self._plain(label): label for label in labels}

    def _plain(self, text: str) -> str:
        text = text.strip().casefold()
        if not self._are_numbers:
            return text.strip(self._decoration)
        # A leading point belongs to the number.
        text = self._scale.sub("", text).rstrip(_DECORATION).lstrip(_DECORATION.replace(".", ""))
        return repr(float(text.replace(",", "."))) if _NUMBER.fullmatch(text) else text

    def _exact(self, text: str) -> str | None:
        return self._labels.get(self._plain(text))

    def _leading(self, line: str) -> str | None:
        """As in `3` and `3. It explains`."""
        start, *reason = _BEFORE_A_REASON.split(line.strip(), 1)
        return self._exact(line) or (None if _ALTERNATIVE.match("".join(reason)) else self._exact(start))

    def _named(self, line: str) -> str | None:
        """As in `Score: 3`, and not in `Confidence: 3`."""
        name, colon, rest = line.partition(":")
        return self._leading(rest) if colon and _NAME_OF_A_LABEL.fullmatch(name) else None

    def _in_a_sentence(self, line: str) -> str | None:
        """As in `I would rate it a 3.`"""
        line = " ".join(self._scale.sub("", line).split())
        if not self._are_numbers or len(_NUMBER.findall(line)) != 1 or line.count(" ") >= _MOST_WORDS:
            return None
        return self._exact(found[1]) if (found := _VERDICT.fullmatch(line)) and not _DENIAL.search(line) else None

    def __call__(self, answer: str, is_whole: bool) -> str | None:
        answer = _THOUGHTS.sub("", answer).strip()
        if (found := _in_json(answer)) is not None:
            return self._exact(found[0]) if len(found) == 1 else None
        if not (lines := [line for line in map(str.strip, answer.splitlines()) if line]):
            return None
        # The end of an answer that was cut off says nothing.
        whole = lines if is_whole else lines[:-1]
        claims = {*map(self._named, whole), *map(self._exact, whole), *map(self._in_a_sentence, whole)}
        # Several lines that start with a label are a list of points.
        if not any(self._leading(line) and not self._exact(line) for line in lines[1:]):
            claims |= {self._leading(lines[0]), self._named(lines[0])}
        return claims.pop() if len(claims := claims - {None}) == 1 else None
