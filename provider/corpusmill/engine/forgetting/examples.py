"""Which of the reports' examples quote a text that is taken down. An example has no hash, so its words are compared."""

import json
from collections.abc import Sequence

from corpusmill.engine.forgetting.published import Published
from corpusmill.report.excerpts import READ_CHARACTERS
from corpusmill.report.files import EXAMPLES

_PROBES, _PROBE_LENGTH = 9, 30


def _probes(excerpt: str) -> list[str]:
    """Short pieces from all over it, of which a redaction or an edit spoils only some."""
    text = " ".join(excerpt.strip("…").split())
    last = max(len(text) - _PROBE_LENGTH, 0)
    return [text[start : start + _PROBE_LENGTH] for start in (last * n // (_PROBES - 1) for n in range(_PROBES))]


class Examples:
    def __init__(self, datasets: Sequence[Published]) -> None:
        self._stored = {dataset.name: dataset.folder.read_json(EXAMPLES, "examples") or {} for dataset in datasets}
        quoted = (one["text"] for name in self._stored for pair in self._pairs(name) for one in pair)
        self._unmatched = {excerpt: _probes(excerpt) for excerpt in quoted if excerpt and excerpt.strip()}
        self._matched: set[str] = set()
        self._ids: dict[str, set[str]] = {}

    def _pairs(self, dataset: str) -> list[list[dict[str, str]]]:
        """Each example with its twin."""
        return [[one, *filter(None, [one["twin"]])] for one in self._stored[dataset].get("examples", ())]

    def look_for(self, text: str) -> None:
        text = " ".join(text[: 2 * READ_CHARACTERS].split())
        for excerpt, probes in list(self._unmatched.items()):
            is_tiny = len(probes[0]) < _PROBE_LENGTH
            if text == probes[0] if is_tiny else 3 * sum(probe in text for probe in probes) >= _PROBES:
                self._matched.add(excerpt)
                del self._unmatched[excerpt]

    def look_for_those_of(self, dataset: str, ids: set[str]) -> None:
        """An example of a dropped document may be all that is left of its text."""
        self._ids[dataset] = ids
        for pair in (pair for pair in self._pairs(dataset) if not ids.isdisjoint(one["id"] for one in pair)):
            for excerpt in filter(None, (one["text"] for one in pair if "pictures" not in one)):
                self._matched.add(excerpt)
                self.look_for(excerpt)

    def without_them(self, dataset: str) -> bytes | None:
        """The set's file of examples, or None if it needs no change."""

        def is_taken_down(one: dict[str, str]) -> bool:
            """A picture may have no caption to be known by."""
            return one["text"] in self._matched or ("pictures" in one and one["id"] in self._ids.get(dataset, ()))

        kept = [pair[0] for pair in self._pairs(dataset) if not any(map(is_taken_down, pair))]
        if len(kept) == len(self._pairs(dataset)):
            return None
        return json.dumps(self._stored[dataset] | {"examples": kept}, indent=2, ensure_ascii=False).encode() + b"\n"
