"""The shipped script. The example DAGs run in the two `test_scheduler.py`."""

import os

import pytest

from tests.support.commands import command
from tests.support.data import ARTICLES, ROOT, write_jsonl


@pytest.mark.thorough
def test_tuning_a_threshold_redoes_only_the_last_stages(state, tmp_path):
    write_jsonl(tmp_path / "raw" / "a.jsonl", [ARTICLES[f"en-{number}"] for number in range(1, 6)])
    done = command("python", ROOT / "examples" / "tune_threshold.py", env=os.environ | {"EXAMPLE_DATA": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    assert [line.partition("keeps ")[2] for line in done.stdout.splitlines()] == [
        "5",
        "4; redone: filter, publish",
        "3; redone: filter, publish",
    ]
