"""dedup.substring beside the suffix array of google-research/deduplicate-text-datasets, and on hard inputs."""

import os
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.bench import RUNS, Bench
from benchmarks.contenders.corpusmill import OFF, ONLY_SUBSTRING, stages
from benchmarks.inputs import corpus, in_files, megabytes, recombined
from benchmarks.isolation import run_isolated
from benchmarks.piece_times import PieceTimes
from benchmarks.tables import table

_VARIABLE = "DEDUP_DATASET"
_STEPS = ("passage_anchors", "shared_anchors", "passage_candidates", "passage_matches", "passages_cut")


def _suffix_array(bench: Bench, folder: Path) -> tuple[float, int]:
    """Its CPU-seconds, and the bytes in passages that stand twice, the first occurrence included. It cuts nothing."""
    scratch = bench.scratch("suffix-array")
    texts = pq.read_table(folder, columns=["text"])["text"].to_pylist()
    # As its own loader separates documents.
    marked = (b"\xff\xff" + number.to_bytes(4, "little") + text.encode() for number, text in enumerate(texts))
    (data := scratch / "data").write_bytes(b"".join(marked))
    (cache := scratch / "cache").mkdir()
    search: list[str | Path] = ["--length-threshold", "200", "--cache-dir", cache]
    commands: dict[str, list[str | Path]] = {
        "make": [],
        "self-similar": [*search, "--num-threads", "1"],
        "collect": search,
    }
    seconds = sum(
        run_isolated([os.environ[_VARIABLE], name, "--data-file", data, *flags], scratch / name, {}).cpu_seconds
        for name, flags in commands.items()
    )
    spans = np.array((scratch / "collect").read_text().rpartition("out\n")[2].split(), np.int64).reshape(-1, 2)
    return seconds, int(np.diff(spans).sum())


def _beside_the_peer(bench: Bench) -> Iterator[str]:
    folder, warm_up = bench.sample("corpus", corpus()), bench.input("warm-up", [corpus().slice(0, 200)])
    size = megabytes(folder)
    alone = median(bench.trial("corpusmill", "substring", warm_up, folder).cpu_seconds for _ in range(RUNS))
    runs = [bench.run({"input": folder, **OFF, **ONLY_SUBSTRING}, "--direct") for _ in range(RUNS)]
    rows: list[list[object]] = [
        ["the stage", size / alone],
        ["the command", size / median(r.usage.cpu_seconds for r in runs)],
    ]
    yield f"Of {size:.1f} MB, corpusmill cuts {runs[0].report['repeated']}.\n"
    if os.environ.get(_VARIABLE):
        theirs = [_suffix_array(bench, folder) for _ in range(RUNS)]
        rows.append(["the suffix array", size / median(seconds for seconds, _ in theirs)])
        left = _suffix_array(bench, runs[0].dataset / "documents")[1]
        yield f"The suffix array finds {theirs[0][1]:,} repeated bytes in the input, and {left:,} in the output.\n"
    else:
        yield f"The suffix array was not measured: set {_VARIABLE} to the path of a built dedup_dataset.\n"
    yield table("Repeated passages", ("work", "MB per CPU-second"), rows)


def _growth(bench: Bench) -> str:
    rows = []
    for size in (2e8 * bench.share, 2e9 * bench.share):
        folder = bench.input("text", recombined(corpus(), size, new_words=True))
        report = bench.run({"input": folder, **OFF, **ONLY_SUBSTRING}, "--direct").report
        stage = next(stage for stage in report["stages"] if stage["name"] == "substring_dedup")
        rows.append(
            [size / 1e6, report["repeated"]["bytes"] / 1e6, stage["cpu_seconds"], stage["peak_memory_bytes"] / 1e6]
        )
    return table("Growth", ("MB", "MB cut", "CPU-seconds", "largest worker, MB"), rows)


def _common_text(bench: Bench) -> str:
    random, count, rows = np.random.default_rng(0), int(1e6 * bench.share), []
    letters = np.frombuffer(b"abcdefghijklmnopqrstuvwxyz     ", np.uint8)
    for length in (1000, 150):
        shared = random.choice(letters, length).tobytes().decode()
        own = random.choice(letters, (count, 200)).view("S200").ravel().astype(str)
        texts = pa.table({"text": [f"{text[:100]} {shared} {text[100:]}" for text in own]})
        folder, times = bench.input("common", in_files(texts, 50_000)), PieceTimes()
        results = dict(stages(folder, bench.scratch("out"), times, **OFF | ONLY_SUBSTRING))
        seconds = times.of(*_STEPS)
        rows.append([length, results["substring_dedup"]["cut"], sum(seconds), len(seconds), max(seconds)])
    header = "bytes shared", "documents cut", "CPU-seconds", "tasks", "CPU-seconds of the longest"
    return table(f"One text in {count:,} documents", header, rows)


def passages(bench: Bench) -> Iterator[str]:
    yield from _beside_the_peer(bench)
    yield _common_text(bench)
    yield _growth(bench)
