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
_MOST_WORDS = 16


def _in_json(answer: str) -> str | None:
    with suppress(ValueError):
        if isinstance(found := json.loads(answer.strip("`").removeprefix("json")), dict):
            values = [found[name] for name in ("label", "score") if name in found] or list(found.values())
            return str(values[0]) if len(values) == 1 else ""
    return None


class LabelReader:
    def __init__(self, labels: Sequence[str]) -> None:
        self._are_numbers = are_numbers(list(labels))
        # "3/10" is on another scale than ours, and so no 3.
        top = re.escape(max(labels, key=float)) if self._are_numbers else ""
        self._scale = re.compile(
            rf"(?i)(?<=[0-9])\s*(?:/|out of)\s*{top}\b|\b(?:from|scale of) [0-9]+ ?(?:to|-) ?{top}\b"
        )
        self._labels = {self._plain(label): label for label in labels}

    def _plain(self, text: str) -> str:
        text = text.strip().casefold()
        if not self._are_numbers:
            return text.strip(_DECORATION) or text
        # A leading point belongs to the number.
        text = self._scale.sub("", text).rstrip(_DECORATION).lstrip(_DECORATION.replace(".", ""))
        return repr(float(text.replace(",", "."))) if _NUMBER.fullmatch(text) else text

    def _exact(self, text: str) -> str | None:
        return self._labels.get(self._plain(text))

    def _stated(self, line: str) -> str | None:
        """As in `3`, `Score: 3` and `I would rate it a 3.`"""
        if label := self._exact(line) or self._exact(line.rpartition(":")[2]):
            return label
        words = self._scale.sub("", line).split()
        is_one_number = self._are_numbers and len(_NUMBER.findall(" ".join(words))) == 1
        return self._exact(words[-1]) if is_one_number and len(words) <= _MOST_WORDS and "not" not in words else None

    def _leading(self, line: str) -> str | None:
        """As in `3. It explains` and `Score: 3 - it explains`."""
        starts = line, line.partition(":")[2].strip()
        return next(filter(None, (self._exact(_BEFORE_A_REASON.split(start)[0]) for start in starts)), None)

    def __call__(self, answer: str, is_whole: bool) -> str | None:
        """The end of an answer that was cut off says nothing."""
        answer = _THOUGHTS.sub("", answer).strip()
        if (value := _in_json(answer)) is not None:
            return self._exact(value)
        if not (lines := [line for line in map(str.strip, answer.splitlines()) if line]):
            return None
        leading = list(map(self._leading, lines))
        if is_whole and len(lines) > 1 and ":" in lines[-1] and (verdict := self._exact(lines[-1].rpartition(":")[2])):
            return verdict if self._stated(lines[0]) in (None, verdict) else None
        # Several lines that start with a label are a list of points.
        found = {*leading[1:], leading[0] or (self._stated(lines[0]) if is_whole or len(lines) > 1 else None)} - {None}
        found |= {self._stated(lines[-1])} - {None} if is_whole else set()
        is_at_an_end = leading[0] or self._stated(lines[0]) or (is_whole and self._stated(lines[-1]))
        return found.pop() if len(found) == 1 and is_at_an_end else None
