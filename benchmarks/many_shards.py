"""What grows with the number of shards rather than with the text: the real stages, on shards of a few kilobytes."""

import time
from collections.abc import Iterator, Sequence
from typing import Any
from unittest.mock import patch

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.bench import Bench
from benchmarks.contenders.corpusmill import stages
from benchmarks.inputs import corpus, in_files
from benchmarks.installs import models
from benchmarks.tables import table
from corpusmill.runtime.workers import Call, InThisProcess

_DOCUMENTS_PER_SHARD, _SHARD_BYTES = 8, 10_000
_SHARDS_PER_GROUP = 25


class _Tallied(InThisProcess):
    tasks = 0
    seconds = 0.0

    def run(self, what: str, calls: Sequence[Call], gpus: float) -> Iterator[tuple[int, Any]]:
        started = time.process_time()
        values = list(super().run(what, calls, gpus))
        self.tasks += len(calls)
        self.seconds += time.process_time() - started
        return iter(values)


def _row(bench: Bench, shards: int) -> list[object]:
    texts = pc.utf8_slice_codeunits(corpus()["text"][: shards * _DOCUMENTS_PER_SHARD], 0, 800)
    folder = bench.input("shards", in_files(pa.table({"text": texts}), _DOCUMENTS_PER_SHARD))
    output, workers, started = bench.scratch("out"), _Tallied(), time.process_time()
    with (
        patch("corpusmill.stages.plan.run.shard_size", return_value=_SHARD_BYTES),
        patch("corpusmill.stages.shared.groups.DOCUMENTS_PER_GROUP", _SHARDS_PER_GROUP * _DOCUMENTS_PER_SHARD),
    ):
        results = dict(stages(folder, output, workers, tokenize={"tokenizer": models() / "tokenizer.json"}))
    driver = time.process_time() - started - workers.seconds
    ingested = len(list(output.glob("work/ingest/*.keys.parquet")))
    files = sum(file.is_file() for file in output.rglob("*"))
    return [
        ingested,
        results["split"]["languages"],
        workers.tasks / ingested,
        files / ingested,
        1e3 * driver / ingested,
    ]


def many_shards(bench: Bench) -> Iterator[str]:
    _, *rows = (_row(bench, max(int(shards * bench.share), 20)) for shards in (0, 500, 2000))  # The first warms up.
    header = ("shards", "languages", "tasks a shard", "files a shard", "the driver's CPU a shard, ms")
    yield table("Many shards", header, rows)
