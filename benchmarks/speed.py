"""Megabytes of text per CPU-second, beside the peers, on the same input."""

import shutil
from collections.abc import Iterator
from math import ceil
from pathlib import Path
from statistics import mean, median

import pyarrow as pa

from benchmarks.bench import RUNS, Bench, Run, Trial
from benchmarks.contenders.protocol import column
from benchmarks.inputs import ENGLISH, WEB, corpus, megabytes, recombined
from benchmarks.installs import models
from benchmarks.tables import table
from benchmarks.web.pages import WARC
from benchmarks.web.shuffled import write_shuffled

_HEADER = ("work", "MB", "corpusmill", "peer", "peer's rate", "ratio")
_ENOUGH_SECONDS = 4
_VARIANTS = 5


def _repeated(bench: Bench, contender: str, task: str, warm_up: Path, folder: Path) -> list[Trial]:
    """A short trial is noisy, so it is repeated, each time in a new process whose caches have not seen the input."""
    trials = [bench.trial(contender, task, warm_up, folder)]
    while sum(trial.cpu_seconds for trial in trials) < _ENOUGH_SECONDS * bench.share:
        trials.append(bench.trial(contender, task, warm_up, folder))
    return trials


def _compare(bench: Bench, task: str, documents: pa.Table, peers: list[str]) -> Iterator[list[object]]:
    # Twice, so that there are duplicates, and with an address, so that every model is loaded.
    few = documents.slice(len(documents) - 50)["text"].to_pylist()
    warm_up = bench.input("warm-up", [pa.table({"text": [*few, *few, "ann@example.org +44 20 7946 0958"]})])
    folder = bench.sample(task, documents)
    size = megabytes(folder)
    trials = {name: _repeated(bench, name, task, warm_up, folder) for name in ("corpusmill", *peers)}
    if task == "tokenize" and len({own[0].answer for own in trials.values()}) > 1:
        raise RuntimeError("The token files differ")
    rates = {name: size / mean(trial.cpu_seconds for trial in own) for name, own in trials.items()}
    for peer in peers:
        yield [task, size, rates["corpusmill"], peer, rates[peer], rates["corpusmill"] / rates[peer]]


def stages(bench: Bench) -> Iterator[str]:
    rows = [
        *_compare(bench, "fuzzy", corpus(), ["data_prep_kit", "data_juicer"]),
        *_compare(bench, "quality", corpus().filter(ENGLISH), ["dolma"]),
        *_compare(bench, "pii", corpus().filter(WEB), ["presidio"]),
        *_compare(bench, "tokenize", corpus(), ["datatrove"]),
    ]
    yield table("Stage by stage", _HEADER, rows)


def _end_to_end(bench: Bench, folder: Path) -> tuple[float, Run]:
    recipe = {"input": folder, "preset": "fineweb", "language": {"model": models() / "lid.176.ftz"}}
    recipe["html"] = {"extractor": "corpusmill"}  # The default, where the preset asks for trafilatura.
    runs = [bench.run(recipe, "--direct") for _ in range(RUNS)]
    return median(run.usage.cpu_seconds for run in runs), runs[0]


def _datatrove(bench: Bench, task: str, folder: Path) -> tuple[float, set[str]]:
    trials = [bench.trial("datatrove", task, folder) for _ in range(RUNS)]
    return median(trial.usage.cpu_seconds for trial in trials), set(trials[0].answer)


def _agreement(ours: Run, theirs: set[str]) -> str:
    kept, read = set(column(ours.dataset / "documents/language=en", "id").to_pylist()), ours.report["documents"]["read"]
    return (
        f"Of {read:,} documents, we keep {len(kept):,} and datatrove {len(theirs):,}. "
        f"The two agree on {1 - len(kept ^ theirs) / read:.1%}.\n"
    )


def fineweb(bench: Bench) -> Iterator[str]:
    """datatrove gets only the first file, because it takes over an hour for each run on the whole."""
    folder, first = (
        bench.input("english", recombined(corpus().filter(ENGLISH), 300e6 * bench.share)),
        bench.scratch("first"),
    )
    shutil.copy(min(folder.iterdir()), first)
    theirs, kept = _datatrove(bench, "fineweb", first)
    (whole, _), (part, run) = _end_to_end(bench, folder), _end_to_end(bench, first)
    rows = [
        [name, size, seconds, size / seconds, size / seconds / (megabytes(first) / theirs)]
        for name, size, seconds in (
            ("corpusmill", megabytes(folder), whole),
            ("corpusmill", megabytes(first), part),
            ("datatrove", megabytes(first), theirs),
        )
    ]
    yield table("End to end", ("tool", "MB", "CPU-seconds", "rate", "ratio"), rows)
    yield _agreement(run, kept)


def warc(bench: Bench) -> Iterator[str]:
    (raw := bench.scratch("pages")).joinpath(WARC.name).symlink_to(WARC)
    rows, agreements = [], []
    for folder in (raw, write_shuffled(bench.scratch("shuffled"), ceil(_VARIANTS * bench.share))):
        ours, run = _end_to_end(bench, folder)
        if any(row["reason"].endswith("_duplicate") for row in run.report["removed"]):
            raise RuntimeError("A page is a copy of another, so we would do less work on it than datatrove")
        theirs, kept = _datatrove(bench, "fineweb_from_warc", folder)
        rows.append([run.report["documents"]["read"], ours, theirs, theirs / ours])
        agreements.append(_agreement(run, kept))
    yield table("WARC to tokens", ("pages", "CPU-seconds", "datatrove", "ratio"), rows)
    yield from agreements
