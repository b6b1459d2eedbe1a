"""The stages on a real S3 server. They run in this process, so that each one's requests can be told apart."""

import re

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.request_log import request_log
from corpusmill.engine import cleaning
from corpusmill.errors import UserError
from corpusmill.report.integrity import verify
from corpusmill.runtime.shuffle import read_segment, write_partitioned
from corpusmill.stages.graph import STAGES
from corpusmill.store import systems
from corpusmill.store.folder import Folder
from corpusmill.store.work import DamagedFileError, WorkFolder
from tests.support.data import ARTICLES, Dataset, outside_data, prose, write_jsonl

ON = dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity", "tokenize"], True)
ALL = [stage.name for stage in STAGES]


@pytest.fixture
def requests(bucket, monkeypatch):
    with request_log(bucket.server.port) as (port, seen):
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{port}")
        yield seen


def test_files_of_every_format_give_what_they_give_on_disk(mill, bucket):
    formats = outside_data("corpus-formats")
    on_disk = mill.curate(input=formats, dedup=True)
    paths = {"input": bucket.upload(formats, "in [1] é+%20"), "output": f"{bucket.url}/out", "work": f"{bucket.url}/w"}
    mill.stages(["plan", "ingest", "exact_dedup", "fuzzy_dedup", "split", "filter", "publish"], dedup=True, **paths)
    assert Dataset(bucket.download("out")).content() == on_disk.content()
    assert cleaning.clean(paths["output"], None, everything=False, dry_run=False, force=False) == []
    cleaning.clean(paths["output"], None, everything=True, dry_run=False, force=False)
    assert (bucket.files("w"), Dataset(bucket.download("out")).content()) == ({}, on_disk.content())


def test_listings_do_not_grow_with_the_shards(mill, bucket, requests, monkeypatch):
    # Or `split` would gather each language into one shard, and no later stage would have more to do.
    monkeypatch.setattr("corpusmill.stages.plan.run.shard_size", lambda total: 1500)
    listings, shards_after_split = [], []
    for shards in (2, 10):
        for number in range(shards):
            write_jsonl(
                mill.input / f"{number}.jsonl", [f"{ARTICLES[id]} {prose(number, 30)}" for id in ("en-1", "de-1")]
            )
        paths = {"input": bucket.upload(mill.input, f"in{shards}"), "output": f"{bucket.url}/out{shards}"}
        requests.clear()
        mill.stages(ALL, **ON, **paths)
        assert mill.count("ingest") == shards
        shards_after_split.append(mill.count("filtered"))
        listings.append(sum(request.is_listing for request in requests))
    assert shards_after_split[1] >= 3 * shards_after_split[0]
    assert 0 < listings[0] == listings[1] < 50


def test_no_stage_fetches_text_that_it_does_not_need(mill, bucket, requests):
    # Long texts that no codec shrinks, beside which all else is small.
    write_jsonl(mill.input / "a.jsonl", [f"{ARTICLES['de-1']} {prose(number, 15_000)}" for number in range(20)])
    settings = {"input": bucket.upload(mill.input, "in"), "output": f"{bucket.url}/out", "dedup": True}
    plan, passes = None, {}
    for stage in ("plan", "ingest", "exact_dedup", "fuzzy_dedup", "split", "filter", "publish"):
        requests.clear()
        plan = mill.stages([stage], plan=plan, **settings)[stage].get("plan", plan)
        passes[stage] = sum(request.fetched_bytes for request in requests) / (mill.input / "a.jsonl").stat().st_size
    assert passes["exact_dedup"] < 0.15
    # `publish` fetches each file once, for its checksum.
    assert [0.5 < passes[stage] < 0.9 for stage in ("fuzzy_dedup", "filter", "publish")] == [True] * 3

    requests.clear()
    assert mill.stages(ALL[: ALL.index("split") + 1], **settings, language={"keep": "ko"})["split"]["documents"] == 0
    assert 0 < sum(request.fetched_bytes for request in requests if "/survivors/" in request.path) < 100_000


@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_a_wrong_key_is_not_retried_or_shown(mill, bucket, monkeypatch, variable):
    monkeypatch.setenv(variable, "a-wrong-key")
    systems._remote.cache_clear()
    with pytest.raises(UserError, match=r"ACCESS|SIGNATURE") as raised:
        mill.stages(["plan"], input=f"{bucket.url}/in", output=f"{bucket.url}/out")
    assert "a-wrong-key" not in str(raised.value)


def test_an_object_store_is_asked_for_no_rename(mill, bucket, requests):
    """A rename is a copy and a delete there, and a reader may see the state between them."""
    write_jsonl(mill.input / "a.jsonl", [prose(1)])
    paths = {"input": bucket.upload(mill.input, "in"), "output": f"{bucket.url}/out"}
    mill.stages(["plan", "ingest", "split", "filter", "publish"], **paths)
    deleted = [request.path for request in requests if request.method == "DELETE"]
    assert (len(deleted) > 0, [path for path in deleted if "/.leases/" not in path]) == (True, [])


def test_a_segment_of_a_shuffle_takes_one_request_once_its_file_is_open(bucket, requests):
    work = WorkFolder(f"{bucket.url}/work")
    table = pa.table({"number": range(3000)})
    written = write_partitioned(work, "step/key", table, np.arange(3000) % 3, 3)
    requests.clear()
    for number in range(3):
        assert read_segment(work, written.segment(number))["number"].to_pylist() == list(range(number, 3000, 3))
    fetches = [("GET", written.segment(number).length) for number in range(3)]
    assert [(request.method, request.fetched_bytes) for request in requests] == [("HEAD", 0), *fetches]


def test_an_object_that_was_cut_short_is_read_whole_once_it_is_restored(bucket):
    work = WorkFolder(f"{bucket.url}/work")
    arguments = work, "step/key", pa.table({"number": range(3000)}), np.arange(3000) % 3, 3
    written = write_partitioned(*arguments)
    work.write(written.file.name, work.read(written.file.name)[:-100])
    with pytest.raises(DamagedFileError):
        read_segment(work, written.segment(0))
    write_partitioned(*arguments)
    assert len(read_segment(work, written.segment(2))) == 1000
    work.delete(written.file.name)
    with pytest.raises(DamagedFileError):
        read_segment(work, written.segment(2))


def test_publish_reads_no_marker_of_an_earlier_stage(mill, bucket, requests):
    write_jsonl(mill.input / "a.jsonl", [ARTICLES["en-1"], ARTICLES["de-1"], ARTICLES["en-1"]])
    settings = {"input": bucket.upload(mill.input, "in"), "output": f"{bucket.url}/out", **ON}
    plan = mill.stages(ALL[:-1], **settings)["plan"]["plan"]
    requests.clear()
    mill.stages(["publish"], plan=plan, **settings)
    read = {found[1] for one in requests if (found := re.search(r"/work/(\w+)/\w+\.json", one.path))}
    # Its own steps. It shares `signatures` with fuzzy_dedup, since the index needs them even where that is off.
    assert {"index"} <= read <= {"index", "signatures", "histograms", "examples"}


def test_a_damaged_object_is_restored_and_verify_tells(mill, bucket):
    write_jsonl(mill.input / "a.jsonl", [prose(1), prose(2)])
    settings = {"input": bucket.upload(mill.input, "in"), "output": f"{bucket.url}/out"}
    order = ["plan", "ingest", "split", "filter", "publish"]
    dataset, work = Folder(mill.stages(order, **settings)["publish"]["dataset"]), Folder(f"{bucket.url}/out/work")
    [name] = dataset.names("documents")
    content = dataset.read(name)
    dataset.write(name, content[:-1] + b"2")
    for stored in work.names(""):
        if stored.endswith((".parquet", ".arrows")):
            work.write(stored, b"cut")
    assert list(verify(dataset).faults) == [name]
    mill.stages(order, **settings)
    assert (dataset.read(name), verify(dataset).faults) == (content, {})
