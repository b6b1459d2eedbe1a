"""ONNX classifiers beside the `transformers` pipeline: their speed, and how far their scores agree."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from benchmarks.bench import Bench
from benchmarks.models import comments, files_of, hours_per_gigabyte, in_transformers, timed, web_pages
from benchmarks.tables import table
from corpusmill.extensions.classifiers import onnx

_HEADER = (
    *("model", "texts", "run by", "texts per CPU-second", "ratio", "core-hours per GB"),
    *("mean difference", "largest", "same side of 0.5"),
)


def _rows(model: str, label: str, kind: str, texts: pa.Array) -> Iterator[list[object]]:
    found, theirs = in_transformers("classify", model, texts)
    expected, batch = np.array([one[label] for one in found]), pa.record_batch({"text": texts})
    costs = [len(texts) / theirs, "", hours_per_gigabyte(theirs, texts)]
    yield [model.partition("/")[2], f"{len(texts)} {kind}", "the pipeline", *costs, "", "", ""]
    for quantize in (False, True):
        settings = [
            [label],
            *map(files_of(model, "text-classification", quantize).get, ("model", "tokenizer", "config")),
        ]
        onnx(batch[:2], *settings, 512, 16, quantize)
        columns, ours = timed(onnx, batch, *settings, 512, 16, quantize)
        costs = [len(texts) / ours, f"{theirs / ours:.2f}×", hours_per_gigabyte(ours, texts)]
        gaps, same = np.abs(columns["score"] - expected), np.mean((columns["score"] > 0.5) == (expected > 0.5))
        name = "`quantize: true`" if quantize else "corpusmill"
        yield ["", "", name, *costs, f"{gaps.mean():.4f}", f"{gaps.max():.4f}", f"{same:.1%}"]


def classifiers(bench: Bench) -> Iterator[str]:
    short = pa.array([row["text"] for row in comments("surge-toxicity.jsonl")[1::2]][: int(250 * bench.share)])
    pages = web_pages(int(60 * bench.share))
    rows = [
        *_rows("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "POSITIVE", "web pages", pages),
        *_rows("unitary/toxic-bert", "toxic", "comments", short),
    ]
    yield table("Classifiers", _HEADER, rows)
