"""Requests to a real S3 server, counted by a proxy in front of it. The stages run in this process."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.bench import Bench
from benchmarks.contenders.corpusmill import OFF, stages
from benchmarks.inputs import ENGLISH, corpus, in_files, recombined
from benchmarks.installs import models
from benchmarks.request_log import Request, request_log
from benchmarks.s3_server import BUCKET, install, s3_server
from benchmarks.tables import table
from corpusmill.store.work import WorkFolder

_SHARDS, _DOCUMENTS_PER_SHARD, _SHARDS_PER_GROUP = 200, 20, 25
_DAYS, _DOCUMENTS_A_DAY, _ON_A_QUIET_DAY = (1, 10, 100), 5000, 10


@contextmanager
def _counted(bench: Bench) -> Iterator[list[Request]]:
    install()
    with (
        s3_server(bench.scratch("s3")) as server,
        request_log(server.port) as (port, requests),
        patch.dict(os.environ, server.variables(port)),
    ):
        yield requests


def _by_stage(requests: list[Request], folder: Path, output: str, **settings: Any) -> dict[str, list[Request]]:
    found = {}
    requests.clear()
    for name, _ in stages(folder, f"s3://{BUCKET}/{output}", **settings):
        found[name] = requests[:]
        requests.clear()
    return found


def _reads(requests: Sequence[Request]) -> list[Request]:
    return [one for one in requests if one.method in ("GET", "HEAD") and not one.is_listing]


def _stage_requests(bench: Bench, requests: list[Request]) -> Iterator[str]:
    texts = pc.utf8_slice_codeunits(corpus().filter(ENGLISH)["text"][: _SHARDS * _DOCUMENTS_PER_SHARD], 0, 800)
    folder = bench.input("shards", in_files(pa.table({"text": texts}), _DOCUMENTS_PER_SHARD))
    with (
        patch("corpusmill.stages.plan.run.shard_size", return_value=20_000),
        patch("corpusmill.stages.shared.groups.DOCUMENTS_PER_GROUP", _SHARDS_PER_GROUP * _DOCUMENTS_PER_SHARD),
        patch.object(WorkFolder, "load_range", autospec=True, side_effect=WorkFolder.load_range) as read,
    ):
        found = _by_stage(requests, folder, "stages", tokenize={"tokenizer": models() / "tokenizer.json"})
    rows = []
    for name, own in found.items():
        paths = [one.path for one in _reads(own)]
        manifests = sum("/work/manifests/" in path for path in paths)
        markers = sum("/work/" in path and path.endswith(".json") for path in paths) - manifests
        writes, listings = sum(one.method in ("PUT", "POST") for one in own), sum(one.is_listing for one in own)
        rows.append([name, manifests, markers, len(paths) - manifests - markers, writes, listings])
    header = ("stage", "reads of manifests", "reads of markers", "other reads", "writes", "listings")
    yield table(f"Requests for {len(list(folder.iterdir()))} shards", header, rows)
    fetches = sum(one.path.endswith(".arrows") for own in found.values() for one in _reads(own))
    yield f"{read.call_count:,} segments of shuffles were read, with {fetches:,} requests.\n"


def _days(bench: Bench, requests: list[Request]) -> Iterator[str]:
    """A twentieth of each day's documents are copies from the day before."""
    last, size = max(round(_DAYS[-1] * bench.share), 2), _DOCUMENTS_A_DAY
    starts = corpus().filter(ENGLISH)
    starts = starts.set_column(
        starts.column_names.index("text"), "text", pc.utf8_slice_codeunits(starts["text"], 0, 600)
    )
    documents = pa.concat_tables(recombined(starts, (last + 1) * size * 650))
    earlier: list[str] = []
    rows = []

    def curate(name: str, start: int, count: int) -> list[object]:
        folder, started = bench.input(name, [documents.slice(start, count)]), time.process_time()
        found = _by_stage(requests, folder, f"days/{name}", **OFF | {"dedup": {"against": earlier}})
        own = found["exact_dedup"] + found["fuzzy_dedup"]
        theirs = [one for one in _reads(own) if f"/days/{name}/" not in one.path]
        return [
            count,
            len(theirs),
            sum(one.fetched_bytes for one in theirs) / 1e6,
            len(own),
            time.process_time() - started,
        ]

    for day in range(last):
        start = day * (size - size // 20)
        if day + 1 in (*_DAYS[1:], last):
            rows.append([day + 1, *curate(f"{day}-quiet", start + size // 20 - 1, _ON_A_QUIET_DAY)])
        row = curate(str(day), start, size)
        if day + 1 in (*_DAYS, last):
            rows.append([day + 1, *row])
        earlier.append(f"s3://{BUCKET}/days/{day}")
    header = ("day", "documents", "reads of earlier sets", "MB read of them", "all requests of dedup", "CPU-seconds")
    yield table("Days of dedup.against", header, rows)


def requests_of_stages(bench: Bench) -> Iterator[str]:
    with _counted(bench) as requests:
        yield from _stage_requests(bench, requests)


def days(bench: Bench) -> Iterator[str]:
    with _counted(bench) as requests:
        yield from _days(bench, requests)
