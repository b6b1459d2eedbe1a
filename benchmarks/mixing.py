"""What the mix costs beside tokenizing, and how well it keeps to its weights, on a gigabyte of tokens."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.bench import Bench
from benchmarks.contenders.corpusmill import OFF
from benchmarks.inputs import ENGLISH, MANUALS, WEB, corpus, recombined
from benchmarks.tables import table

_SOURCES = {"web": (WEB, 700e6), "manuals": (MANUALS & ENGLISH, 700e6), "other": (~ENGLISH, 200e6)}
_WEIGHTS = {"web": 0.6, "manuals": 0.3, "other": 0.1}
_TOKENS, _LENGTH = 500_000_000, 4096


def _largest_misses(train: Path) -> tuple[float, float]:
    """In percentage points: of the whole mix, and of any tenth of it."""
    rows = pq.read_table(sorted(train.glob("*.parquet")))
    tokens, names = rows["tokens"].to_numpy(), rows["source_name"].to_numpy()
    tenths = np.cumsum(tokens) * 10 // (tokens.sum() + 1)
    counts = np.array([np.bincount(tenths, tokens * (names == name)) for name in _WEIGHTS])
    weights = np.array(list(_WEIGHTS.values()))
    whole, in_tenths = counts.sum(axis=1) / counts.sum() - weights, counts / counts.sum(axis=0) - weights[:, None]
    return 100 * np.abs(whole).max(), 100 * np.abs(in_tenths).max()


def mixing(bench: Bench) -> Iterator[str]:
    sources = {
        name: {"input": bench.input(name, recombined(corpus().filter(kind), size * bench.share))}
        for name, (kind, size) in _SOURCES.items()
    }
    mix = {"tokens": int(_TOKENS * bench.share), "weights": _WEIGHTS, "max_repeats": 4, "sequence_length": _LENGTH}
    off = {key: value for key, value in OFF.items() if key != "tokenize"}
    run = bench.run(off | {"sources": sources, "mix": mix | {"validation": 0.001}}, "--direct")
    stages, train = {stage["name"]: stage for stage in run.report["stages"]}, run.report["mix"]["train"]
    rows = [
        [name, tokens / 1e6, stages[name]["cpu_seconds"], stages[name]["peak_memory_bytes"] / 1e6]
        for name, tokens in (("tokenize", run.report["tokens"]), ("mix", train["tokens"]))
    ]
    yield table("Mixing", ("stage", "million tokens", "CPU-seconds", "largest worker, MB"), rows)
    waste = 100 * (1 - train["tokens"] / (_LENGTH * train["sequences"]))
    header = "largest miss of a weight, points", "in any tenth", "room unused by packing, %"
    yield table("The mix's shares", header, [[*_largest_misses(run.dataset / "mix" / "train"), waste]])
