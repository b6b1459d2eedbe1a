"""Labelled web pages, and the two ways to score an extractor on them."""

import gzip
import json
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from urllib.parse import urlsplit

import xxhash
from fastwarc.warc import ArchiveIterator

from benchmarks.inputs import DATA
from corpusmill.formats.html import decode

WARC = DATA / "web" / "pages.warc.gz"
WCXB = DATA / "wcxb"
"""A copy of the repository Murrough-Foley/web-content-extraction-benchmark."""


@dataclass(frozen=True)
class Labelled:
    url: str
    html: str
    wanted: Sequence[str] = ()
    unwanted: Sequence[str] = ()
    main_text: str = ""
    kind: str = ""

    @property
    def site(self) -> int:
        # The address of an archived page holds the page's own.
        host = urlsplit(self.url[max(self.url.rfind("http"), 0) :]).hostname or self.url
        return xxhash.xxh3_64_intdigest(host.removeprefix("www.").encode())


def trafilatura_pages(*, held_out: bool | None) -> list[Labelled]:
    """trafilatura's evaluation pages. A third of the sites is held out of all training and tuning; None gives all."""
    labels = {row["url"]: row for row in map(json.loads, WARC.with_name("labels.jsonl").read_bytes().splitlines())}
    pages = []
    with WARC.open("rb") as file:
        for record in ArchiveIterator(file):
            if row := labels.get(record.headers.get("WARC-Target-URI")):
                pages.append(Labelled(row["url"], decode(record.reader.read()), row["with"], row["without"]))
    return [page for page in pages if held_out in (None, page.site % 3 == 0)]


def wcxb_pages(split: str, kinds: Container[object]) -> Iterator[Labelled]:
    for file in sorted((WCXB / split / "ground-truth").glob("*.json")):
        row = json.loads(file.read_bytes())
        kind, text = row.get("_internal", {}).get("page_type", {}), row["ground_truth"].get("main_content")
        if (kind := kind.get("primary") if isinstance(kind, dict) else kind) in kinds and text:
            html = decode(
                gzip.decompress((WCXB / split / "html" / f"{file.stem}.html.gz").read_bytes()), "charset=utf-8"
            )
            yield Labelled(row.get("url", file.stem), html, main_text=text, kind=str(kind))


def squeezed(text: str) -> str:
    return " ".join(text.split())


def _with_f1(precision: float, recall: float) -> tuple[float, float, float]:
    return precision, recall, 2 * precision * recall / (precision + recall)


def passage_scores(pages: Sequence[Labelled], texts: Iterable[str]) -> tuple[float, float, float]:
    """Precision, recall and F1 over the labelled passages of all pages."""
    found = wrong = 0
    for page, text in zip(pages, map(squeezed, texts), strict=True):
        found += sum(squeezed(passage) in text for passage in page.wanted)
        wrong += sum(squeezed(passage) in text for passage in page.unwanted)
    return _with_f1(found / (found + wrong), found / sum(len(page.wanted) for page in pages))


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def shingles(text: str) -> Counter[tuple[str, ...]]:
    own = words(text)
    return Counter(tuple(own[at : at + 4]) for at in range(max(len(own) - 3, bool(own))))


def shingle_scores(pages: Sequence[Labelled], texts: Iterable[str]) -> tuple[float, float, float]:
    """By shingles of four words, with each page counting the same."""
    precisions, recalls = [], []
    for page, text in zip(pages, texts, strict=True):
        ours, theirs = shingles(text), shingles(page.main_text)
        shared = (ours & theirs).total()
        precisions += [shared / ours.total()] if ours else []
        recalls.append(shared / theirs.total())
    return _with_f1(fmean(precisions), fmean(recalls))
