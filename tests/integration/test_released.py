"""What `tests/compat` leaves to a real Ray: `corpusmill.run`, into an output that a release wrote."""

import sys

import pytest
import yaml

import corpusmill
from tests.compat.releases import DATE, RELEASES
from tests.support.data import Dataset, prose, write_jsonl

SUMMARY = {"dataset", "documents", "tokens", "removed", "errors", "pii", "stages"}


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.folder.name)
def test_a_script_adds_the_next_date_and_gets_the_summary_that_it_knows(release, running_ray, tmp_path, monkeypatch):
    monkeypatch.chdir(sample := release.copy_sample(tmp_path / "sample"))
    monkeypatch.setenv("RAY_AUTH_TOKEN", running_ray["token"])
    old = Dataset(sample / "daily")
    content = old.content()
    day = write_jsonl(sample / "days" / "2026-12-02" / "notes.jsonl", [prose(1)])
    day.write_bytes(day.read_bytes() + (sample / "days" / DATE / "notes.jsonl").read_bytes())
    cluster = {"kind": "existing", "address": running_ray["address"], "python": sys.executable}
    summary = corpusmill.run(
        yaml.safe_load((sample / "daily.yaml").read_text()) | {"cluster": cluster}, date="2026-12-02"
    )
    assert summary.keys() >= SUMMARY
    assert summary["documents"] == {"read": 3, "kept": 1, "dropped": 2, "errors": 0}
    assert {row["duplicate_in"] for row in Dataset(sample / "daily").rows("dropped")} == {str(old.path)}
    assert old.content() == content
