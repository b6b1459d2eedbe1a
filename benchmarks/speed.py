"""Megabytes of text per CPU-second, beside the peers, on the same input."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import pyarrow as pa

from benchmarks.bench import Bench, Trial
from benchmarks.contenders.protocol import column
from benchmarks.inputs import ENGLISH, WEB, corpus, megabytes, recombined
from benchmarks.installs import models
from benchmarks.tables import table

_HEADER = ("work", "MB", "corpusmill", "peer", "peer's rate", "ratio")
_ENOUGH_SECONDS = 4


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


def fineweb(bench: Bench) -> Iterator[str]:
    folder = bench.input("english", recombined(corpus().filter(ENGLISH), 300e6 * bench.share))
    size = megabytes(folder)
    ours = bench.run(
        {"input": folder, "preset": "fineweb", "language": {"model": models() / "lid.176.ftz"}}, "--direct"
    )
    theirs = bench.trial("datatrove", "fineweb", folder)
    rows = [
        [name, size, usage.cpu_seconds, size / usage.cpu_seconds, theirs.usage.cpu_seconds / usage.cpu_seconds, kept]
        for name, usage, kept in (
            ("corpusmill", ours.usage, ours.report["documents"]["kept"]),
            ("datatrove", theirs.usage, len(theirs.answer)),
        )
    ]
    yield table("End to end", ("tool", "MB", "CPU-seconds", "rate", "ratio", "documents kept"), rows)
    kept = set(column(ours.dataset / "documents" / "language=en", "id").to_pylist())
    read = ours.report["documents"]["read"]
    yield f"The two agree on {1 - len(kept ^ set(theirs.answer)) / read:.1%} of the {read:,} documents.\n"
