import os
import subprocess
import sys
import zipfile

import pytest

from tests.support.data import DEMO_COUNTS, ROOT, Dataset


@pytest.mark.thorough
def test_the_wheel_runs_the_demo_outside_the_checkout(state, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    code = "from corpusmill.cli.main import main; from corpusmill.recipe.bundled import *; print(dags_folder()); main()"
    output = subprocess.check_output(
        [sys.executable, "-c", code, "run", "demo", "--direct", "--output", "out"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path / "site")},
        text=True,
    )
    assert output.startswith(str(tmp_path / "site" / "corpusmill" / "_dags"))
    assert Dataset(tmp_path / "out").report["documents"] == DEMO_COUNTS
