"""Gopher's rules from JSON Lines, beside datamap-rs."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.bench import RUNS, Bench
from benchmarks.inputs import ENGLISH, corpus, recombined
from benchmarks.isolation import Usage, run_isolated
from benchmarks.tables import table

_VARIABLE = "DATAMAP_RS"
_RECIPE = {
    "quality": {"rules": ["gopher_repetition", "gopher"]},
    **dict.fromkeys(["dedup", "language", "pii", "toxicity", "tokenize"], False),
}
# The limits are those of the Gopher paper.
_THEIR_FILTERS = {
    "page_len_filter": {"length_type": "word", "lower_bound": 50, "upper_bound": 100_000, "ignore_punctuation": True},
    "word_len_filter": {"lower_bound": 3, "upper_bound": 10},
    "symbol_ratio_filter": {"max_symbol_to_word_ratio": 0.1},
    "bullet_filter": {"max_bullet_ratio": 0.9},
    "ellipsis_line_ratio_filter": {"max_ratio": 0.3},
    "alphabetic_word_ratio_filter": {"max_ratio": 0.2},
    "stop_word_filter": {"count_unique": False, "min_stop_word": 2},
    "massive_web_repetition_filter": {},
}


def _as_jsonl(folder: Path, size: float) -> Path:
    for number, texts in enumerate(recombined(corpus().filter(ENGLISH), size)):
        records = ({"id": f"{number}-{row}", "text": text} for row, text in enumerate(texts["text"].to_pylist()))
        lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        (folder / f"{number:04}.jsonl").write_text("".join(lines), "utf-8")
    return folder


def _ours(bench: Bench, folder: Path) -> tuple[Usage, int]:
    run = bench.run({"input": folder, **_RECIPE}, "--direct")
    return run.usage, run.report["documents"]["kept"]


def _theirs(bench: Bench, folder: Path) -> tuple[Usage, int]:
    scratch = bench.scratch("datamap")
    pipeline = [{"name": name, "kwargs": limits} for name, limits in _THEIR_FILTERS.items()]
    (config := scratch / "config.json").write_text(json.dumps({"text_field": "text", "pipeline": pipeline}))
    paths: list[str | Path] = ["--input-dir", folder, "--output-dir", scratch / "out", "--config", config]
    usage = run_isolated([os.environ[_VARIABLE], "map", *paths], scratch / "log", {})
    return usage, sum(file.read_bytes().count(b"\n") for file in (scratch / "out" / "step_final").iterdir())


def gopher(bench: Bench) -> Iterator[str]:
    if not os.environ.get(_VARIABLE):
        yield f"Gopher's rules were not measured: set {_VARIABLE} to the path of a built datamap-rs.\n"
        return
    rows = []
    for size in (27e6 * bench.share, 270e6 * bench.share):
        folder = _as_jsonl(bench.scratch("input"), size)
        ours, theirs = zip(*((_ours(bench, folder), _theirs(bench, folder)) for _ in range(RUNS)), strict=True)
        own, peers = (median(usage.cpu_seconds for usage, _ in runs) for runs in (ours, theirs))
        rows.append([size / 1e6, own, peers, peers / own, ours[0][1], theirs[0][1]])
    yield table("Gopher's rules", ("MB", "CPU-seconds", "datamap-rs", "ratio", "kept", "kept by datamap-rs"), rows)
