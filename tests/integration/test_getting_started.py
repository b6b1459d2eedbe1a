"""The steps of docs/getting-started.md, from after the install."""

import os
import subprocess

from tests.support.commands import BIN
from tests.support.manual import ROOT, tokens


def test_each_step_runs_and_prints_what_the_page_shows(state, tmp_path):
    (tmp_path / "dags").symlink_to(ROOT / "dags")
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    install, *steps = [token for token in tokens(ROOT / "docs/getting-started.md") if token.type == "fence"]
    assert "make setup" in install.content
    printed = []
    for step in steps:
        if step.info == "sh":
            shell = ["sh", "-ec", step.content]
            done = subprocess.run(shell, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=900)
            assert done.returncode == 0, done.stderr
            printed = [line.split() for line in done.stdout.splitlines()]
        else:
            assert [line for line in step.content.splitlines() if line != "..." and line.split() not in printed] == []
    assert len(list(tmp_path.glob("out/datasets/*/report.html"))) == 2
