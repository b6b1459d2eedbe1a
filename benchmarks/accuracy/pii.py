"""Personal data in Presidio's synthetic sentences. A find counts if it overlaps a labelled span of its kind."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from benchmarks.bench import Bench
from benchmarks.contenders.corpusmill import Span, spans
from benchmarks.inputs import DATA, WEB, corpus
from benchmarks.installs import names_model
from benchmarks.tables import table
from corpusmill.recipe.signals import PERSON, PII_ENTITIES
from corpusmill.text.pii.find import find_pii

Finds = Sequence[Sequence[Span]]


@dataclass(frozen=True)
class Labelled:
    texts: list[str]
    spans: Finds

    @classmethod
    def read(cls) -> "Labelled":
        lines = (DATA / "labelled" / "pii" / "presidio-synthetic.jsonl").read_bytes().splitlines()
        rows = list(map(json.loads, lines))
        labels = [[(span["type"], span["start"], span["end"]) for span in row["spans"]] for row in rows]
        return cls([row["text"] for row in rows], labels)

    def between_cjk(self) -> "Labelled":
        """The same, with a Han character in place of the space, or the text's end, on both sides of each value."""
        texts, labels = [], []
        for text, own in zip(self.texts, self.spans, strict=True):
            characters = [" ", *text, " "]
            for place in (place for kind, start, end in own if kind in PII_ENTITIES for place in (start, end + 1)):
                characters[place] = "的" if characters[place].isspace() else characters[place]
            texts.append("".join(characters))
            labels.append([(kind, start + 1, end + 1) for kind, start, end in own])
        return Labelled(texts, labels)

    def ours(self, find_names: Callable[[str], Iterator[tuple[int, int]]] | None = None) -> Finds:
        texts = pa.array(self.texts)
        return spans(texts, find_pii(texts, PII_ENTITIES, "en", find_names)["edits"])


def matched(these: Finds, those: Finds, kind: str) -> list[bool]:
    """For each of `these` of the kind, whether one of `those` overlaps it."""
    return [
        any(other[0] == kind and other[1] < end and start < other[2] for other in others)
        for own, others in zip(these, those, strict=True)
        for own_kind, start, end in own
        if own_kind == kind
    ]


def recall_and_precision(labelled: Labelled, finds: Finds, kind: str) -> tuple[float, float]:
    hits, right = matched(labelled.spans, finds, kind), matched(finds, labelled.spans, kind)
    return sum(hits) / len(hits), sum(right) / max(len(right), 1)


def pii(bench: Bench) -> Iterator[str]:
    from corpusmill.text.pii.names import NameFinder

    plain = Labelled.read()
    ours, cjk = plain.ours(), plain.between_cjk()
    theirs = bench.trial("presidio", "pii", bench.input("labelled", [pa.table({"text": plain.texts})])).answer
    trials: list[tuple[Labelled, Finds]] = [(plain, ours), (cjk, cjk.ours()), (plain, theirs)]
    rows = []
    for kind in PII_ENTITIES:
        hits = matched(plain.spans, ours, kind), matched(plain.spans, theirs, kind)
        scores = [recall_and_precision(labelled, finds, kind) for labelled, finds in trials]
        missed = sum(their and not our for our, their in zip(*hits, strict=True))
        rows.append([kind, len(hits[0]), *("{:.2f} / {:.2f}".format(*score) for score in scores), missed])
    header = ("kind", "spans", "recall / precision", "between Han characters", "plain Presidio", "found only by it")
    yield table("Personal data", header, rows)

    find_names = NameFinder(str(names_model()))
    recall, precision = recall_and_precision(plain, plain.ours(find_names), PERSON)
    web = corpus().filter(WEB)["text"].combine_chunks()[: int(400 * bench.share)]
    started = time.process_time()
    find_pii(web, PII_ENTITIES, "en", find_names)
    rate = web.nbytes / 1e6 / (time.process_time() - started)
    yield f"Names: recall {recall:.2f}, precision {precision:.2f}, at {rate:.3f} MB of web prose per CPU-second.\n"
