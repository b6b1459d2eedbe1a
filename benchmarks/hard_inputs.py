"""Inputs that cost far more than their size suggests: text that is all numbers, and embeddings that few rows have."""

import random
import time
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.bench import Bench
from benchmarks.contenders.corpusmill import OFF, stages
from benchmarks.inputs import WEB, corpus
from benchmarks.tables import table
from corpusmill.recipe.signals import PII_ENTITIES
from corpusmill.text.pii.find import find_pii

Draw = Callable[[int, int], int]
NUMBERS: dict[str, Callable[[Draw], str]] = {
    "whole numbers": lambda draw: f"{draw(0, 99_999)} ",
    "single digits": lambda draw: f"{draw(0, 9)} ",
    "pairs of digits": lambda draw: f"{draw(0, 99):02} ",
    "years": lambda draw: f"{draw(1900, 2099)} ",
    "one run of digits": lambda draw: str(draw(0, 9)),
    "long ids": lambda draw: f"{draw(10**17, 10**18)}\n",
    "decimals": lambda draw: f"{draw(-(10**9), 10**9) / 10**6:+.6f} ",
    "a table with labels": lambda draw: f"north,{draw(10**8, 10**9)},{draw(0, 10**8) / 100},{draw(0, 99)}\n",
    "thousands": lambda draw: f"{draw(1, 999)}\xa0{draw(0, 999):03}\xa0{draw(0, 999):03}\t",
    "ISO dates": lambda draw: f"{draw(1990, 2030)}-{draw(1, 12):02}-{draw(1, 28):02} ",
    "dotted dates": lambda draw: f"{draw(1, 28):02}.{draw(1, 12):02}.{draw(1990, 2030)} ",
    "versions": lambda draw: ".".join(str(draw(1, 20)) for _ in range(4)) + " ",
    "part numbers": lambda draw: f"{draw(2000, 9999)}-{draw(100, 999)}-{draw(10, 99_999)} ",
    "one dashed run": lambda draw: f"{draw(1, 999)}-",
}


def numbers(kind: str, size: int) -> str:
    draw, parts = random.Random(0).randint, []
    while size > 0:
        parts.append(NUMBERS[kind](draw))
        size -= len(parts[-1].encode())
    return "".join(parts)


def _pii_milliseconds(texts: pa.Array) -> float:
    """For each 100 kB."""
    find_pii(texts, PII_ENTITIES, "en")
    started = time.process_time()
    find_pii(texts, PII_ENTITIES, "en")
    return float((time.process_time() - started) * 1e8 / texts.nbytes)


def hard_inputs(bench: Bench) -> Iterator[str]:
    # First, while this process holds nothing else.
    folder = bench.scratch("embeddings")
    vectors = pa.FixedSizeListArray.from_arrays(np.ones(10 * 1024, np.float32), 1024)
    pq.write_table(pa.table({"text": ["text"] * 10, "embedding": vectors}), folder / "a.parquet")
    pq.write_table(pa.table({"text": [f"document number {row}" for row in range(100_000)]}), folder / "b.parquet")
    results = dict(stages(folder, bench.scratch("embeddings-output"), **OFF))
    peaks = [[stage, result["peak_memory_bytes"] / 1e6] for stage, result in results.items()]
    yield table("Embeddings that one file lacks", ["stage", "peak MB"], peaks)

    texts = {"web prose": corpus().filter(WEB)["text"].combine_chunks()[:1000]}
    texts |= {kind: pa.array([numbers(kind, 100_000)]) for kind in NUMBERS}
    rows = [[kind, _pii_milliseconds(text)] for kind, text in texts.items()]
    yield table("Personal data in numbers", ["text", "CPU-milliseconds for 100 kB"], rows)
