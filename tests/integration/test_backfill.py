"""Runs under a real scheduler, from S3 to S3."""

import json
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.support.bucket import Bucket
from tests.support.data import ARTICLES, Dataset, write_jsonl
from tests.support.live_airflow import Run, live_airflow
from tests.support.waiting import until

DAYS = {
    "2026-12-01": ["en-1", "en-2", "de-1"],
    "2026-12-02": ["en-2", "de-1", "de-2"],
    "2026-12-03": ["en-1", "de-2", "fr-1"],
}


@contextmanager
def command_lines():
    seen, ended = set(), threading.Event()

    def watch():
        while not ended.wait(0.3):
            for process in psutil.process_iter():
                with suppress(psutil.Error):
                    seen.add(" ".join(process.cmdline()))

    threading.Thread(target=watch, daemon=True).start()
    yield seen
    ended.set()


@pytest.fixture(scope="module")
def store(s3, tmp_path_factory):
    return Bucket(s3, tmp_path_factory.mktemp("downloads"))


@pytest.fixture(scope="module")
def scheduler(s3, store, fake_ray, tmp_path_factory):
    """Its DAGs start paused, so that a backfill comes before the schedule."""
    folder = tmp_path_factory.mktemp("backfill")
    for day, ids in DAYS.items():
        # Exact copies on one day, and near ones on the next.
        ending = " Seen again." if day.endswith("3") else ""
        write_jsonl(folder / "in" / day / "a.jsonl", [{"id": id, "text": ARTICLES[id] + ending} for id in ids])
    days, off = store.upload(folder / "in", "in"), dict.fromkeys(["language", "quality", "pii", "toxicity"], False)
    daily = {
        "input": days + "/{date}",
        "output": f"{store.url}/out",
        # In UTC, these runs fall on the day before.
        "schedule": {"cron": "0 2 1-4 12 *", "timezone": "Asia/Tokyo"},
        "dedup": {"incremental": True},
        "cluster": {"kind": "existing", "address": fake_ray.address},
    }
    with_keys = {"input": days, "output": f"{store.url}/keys", "cluster": {"storage": {"conn_id": "store"}}}
    write_jsonl(folder / "recipes" / "daily.yaml", [daily | off])
    write_jsonl(folder / "recipes" / "keys.yaml", [with_keys | off | {"dedup": False, "tokenize": False}])
    keys = s3.variables()
    connection = {"conn_type": "aws", "login": s3.access_key, "password": s3.secret_key}
    connection["extra"] = {"endpoint_url": keys["AWS_ENDPOINT_URL_S3"], "region_name": keys["AWS_REGION"]}
    variables = {
        "AIRFLOW_CONN_STORE": json.dumps(connection),
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "True",
        "AWS_EC2_METADATA_DISABLED": "true",
        "CURATED": daily["output"],
    }
    (home := folder / "airflow").mkdir()
    with live_airflow(home, dags=Path(__file__).parent / "dags", recipes=folder / "recipes", **variables) as airflow:
        for dag_id in ("training", "corpusmill_daily", "corpusmill_keys"):
            until(lambda dag_id=dag_id: airflow.http.get(f"/dags/{dag_id}").is_success)
        yield airflow


@pytest.mark.thorough
def test_a_connections_keys_reach_a_local_ray_and_no_file_or_command_line(scheduler, s3, store):
    scheduler.call("PATCH", "/dags/corpusmill_keys", json={"is_paused": False})
    with command_lines() as commands:
        assert scheduler.trigger("corpusmill_keys").ended() == "success"
    output = store.download("keys")
    assert Dataset(output).report["documents"]["kept"] == 9
    stored = [file.read_bytes() for folder in (scheduler.home, output) for file in folder.rglob("*") if file.is_file()]
    everything = b"".join([*stored, *map(str.encode, commands)])
    assert b"corpusmill.engine.job" in everything
    assert [key.encode() in everything for key in (s3.access_key, s3.secret_key)] == [False, False]


@pytest.mark.thorough
@pytest.mark.usefixtures("bucket")  # The stand-in for Ray runs the stages in this process, which needs the keys.
def test_three_days_backfilled_publish_each_document_once(scheduler, store):
    airflow, location = scheduler, f"{store.url}/out"
    span = {"from_date": "2026-11-30T00:00:00Z", "to_date": "2026-12-04T00:00:00Z"}
    # On SQLite, Airflow refuses a backfill while another of its processes writes.
    until(lambda: airflow.http.post("/backfills", json={"dag_id": "corpusmill_daily", **span}).is_success)
    for dag_id in ("training", "corpusmill_daily"):
        airflow.call("PATCH", f"/dags/{dag_id}", json={"is_paused": False})
    listed = airflow.call("GET", "/dags/corpusmill_daily/dagRuns?order_by=logical_date")["dag_runs"]
    runs = [Run(airflow, "corpusmill_daily", run["dag_run_id"]) for run in listed if run["run_type"] == "backfill"]
    assert [run.ended() for run in runs] == ["success"] * 4
    assert "Waiting for the run of an earlier date" in runs[2].log("wait_for_earlier_dates")
    assert [runs[3].task(task)["state"] for task in ("plan", "publish", "delete_cluster")] == [
        "skipped",
        "skipped",
        "success",
    ]
    assert "There is no input for 2026-12-04" in runs[3].log("plan")

    output = store.download("out")
    entries = [json.loads(file.read_text()) for file in sorted(output.glob("catalogue/*"))]
    sets = {entry["date"]: Dataset(output, output / entry["dataset"]) for entry in entries}
    assert {day: sorted(one.documents) for day, one in sets.items()} == dict(
        zip(DAYS, [["de-1", "en-1", "en-2"], ["de-2"], ["fr-1"]], strict=True)
    )
    assert [len(list(one.texts_and_tokens())) for one in sets.values()] == [3, 1, 1]
    assert Dataset(output).path == sets["2026-12-03"].path

    def published():
        # A stage that runs again notes again, for `clean`, which work files it used.
        files = store.files("out").items()
        return {item for item in files if not item[0].startswith("events/") and not item[0].endswith(".needs.json")}

    before = published()
    airflow.call("POST", f"{runs[1].path}/clear", json={"dry_run": False})
    assert runs[1].ended() == "success"
    assert (runs[1].task("publish")["try_number"], published() ^ before) == (2, set())

    events = airflow.call("GET", "/assets/events?order_by=timestamp")["asset_events"]
    events = [event for event in events if event["source_dag_id"] == "corpusmill_daily"]
    assert [
        (e["uri"], e["extra"]["date"][-2:], e["extra"]["documents"]["kept"], e["extra"]["new"]) for e in events
    ] == [(location, *told) for told in [("01", 3, True), ("02", 1, True), ("03", 1, True), ("02", 1, False)]]
    first = Run(airflow, "training", airflow.call("GET", "/dags/training/dagRuns")["dag_runs"][0]["dag_run_id"])
    trained = airflow.call("GET", f"{first.path}/taskInstances/train/xcomEntries/return_value")["value"]
    assert f"{location}/{entries[0]['dataset']}" in trained
