"""Each extractor on the held-out pages, and the `fineweb` preset beside datatrove on raw pages."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import pyarrow.parquet as pq

from benchmarks.bench import Bench
from benchmarks.contenders.corpusmill import OFF, stages
from benchmarks.installs import models
from benchmarks.tables import table
from benchmarks.web.pages import WARC, WCXB, Labelled, passage_scores, shingle_scores, trafilatura_pages, wcxb_pages
from corpusmill.text.web.extraction import extract


def main_text(extractor: str, page: str) -> str:
    found = extract(page, extractor)
    return "" if isinstance(found, str) else str(found["text"])


def _trafilatura_at_its_best(page: str) -> str:
    import trafilatura

    return trafilatura.extract(page, fast=True, include_comments=False) or ""


def _timed(extractor: Callable[[str], str], pages: Sequence[Labelled]) -> tuple[list[str], float]:
    """The texts, and the MB of HTML per CPU-second."""
    extractor(pages[0].html)
    started = time.process_time()
    texts = [extractor(page.html) for page in pages]
    return texts, sum(len(page.html.encode()) for page in pages) / 1e6 / (time.process_time() - started)


def extractors(bench: Bench) -> Iterator[str]:
    contenders: dict[str, Callable[[str], str]] = {
        **{f"`{name}`": partial(main_text, name) for name in ("corpusmill", "trafilatura", "resiliparse")},
        "trafilatura with `fast=True`": _trafilatura_at_its_best,
    }
    sets = [("trafilatura's pages, by passages", trafilatura_pages(held_out=True), passage_scores)]
    if WCXB.exists():
        sets.append(("WCXB's test articles, by shingles", list(wcxb_pages("test", ["article"])), shingle_scores))
    for title, pages, scores in sets:
        rows = []
        for name, extractor in contenders.items():
            texts, rate = _timed(extractor, pages)
            rows.append([name, *(f"{score:.3f}" for score in scores(pages, texts)), rate])
        yield table(f"{len(pages)} of {title}", ("extractor", "precision", "recall", "F1", "MB per CPU-second"), rows)


def fineweb_pages(bench: Bench) -> Iterator[str]:
    (folder := bench.scratch("pages")).joinpath(WARC.name).symlink_to(WARC)
    theirs = set(bench.trial("datatrove", "pages", folder).answer)
    settings = OFF | {"preset": "fineweb", "quality": True, "language": {"model": models() / "lid.176.ftz"}}
    dataset = Path(dict(stages(folder, bench.scratch("output"), **settings))["publish"]["dataset"])
    kept, dropped = (
        pq.read_table(dataset / name, columns=["id"])["id"].to_pylist() for name in ("documents", "dropped")
    )
    agreement = fmean([*(id in theirs for id in kept), *(id not in theirs for id in dropped)])
    row = [len(kept) + len(dropped), len(kept), len(theirs), len(theirs & set(kept)), f"{agreement:.1%}"]
    yield table("`fineweb` on raw pages", ("pages", "we keep", "datatrove keeps", "both keep", "same decision"), [row])
