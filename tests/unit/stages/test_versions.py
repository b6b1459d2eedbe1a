"""A step whose result changes needs a new version, or users' reruns would go on with what the old code stored."""

import json
import subprocess

import pytest

from corpusmill.engine.cleaning import step_names
from tests.support.data import ROOT, need
from tests.support.step_results import RECORD, changed_steps, step_results, steps_of

# They run a user's model or program, whose result is not ours to keep the same.
NOT_RECORDED = {"scores", "unscored", "contained", "static_table"}


@pytest.fixture(scope="module")
def recorded():
    return json.loads(RECORD.read_text())


def test_a_result_changes_only_with_its_steps_version(recorded, tmp_path):
    results = step_results(tmp_path)
    changed = changed_steps(recorded, results)
    assert not changed, f"Raise the version of the first of these to run (for annotations, in annotators.py): {changed}"
    new = steps_of(results.keys() ^ recorded.keys())
    assert not new, (
        f"Versions or arguments have changed, which is fine. Run `python -m tests.support.step_results`: {new}"
    )


def test_no_recorded_digest_was_ever_replaced(recorded):
    """So pasting a new digest, or recording from nothing, cures no failure."""
    need((ROOT / ".git").exists(), "needs the repository's history")

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=ROOT)

    name = str(RECORD.relative_to(ROOT))
    for commit in git("log", "--max-count=20", "--diff-filter=AM", "--format=%h", "--", name).decode().split():
        assert changed_steps(json.loads(git("show", f"{commit}:{name}")), recorded) == [], commit


def test_the_record_covers_every_step(recorded):
    assert step_names() - set(steps_of(recorded)) == NOT_RECORDED
