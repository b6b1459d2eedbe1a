"""Records a release, for the tests beside this file: `python -m tests.compat.record COMMIT`.

The commit's own code runs the sample, with the libraries of the present environment.
"""

import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

from tests.compat.output_format import output_format
from tests.compat.releases import DATE, FOLDER, RECORDED_AT

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
_DESCRIBE = """
import json, sys
from tests.compat.surface import CHECKOUT, surface
assert str(CHECKOUT) == sys.argv[1], f"corpusmill was imported from {CHECKOUT}"
json.dump(surface(), open(sys.argv[2], "w"))
"""
_BUNDLE = [{"name": "corpusmill", "classpath": "corpusmill.airflow.CorpusmillBundle", "kwargs": {}}]
_ABOUT_THE_MACHINE = {"hostname", "unixname", "pid", "triggering_user_name", "executor_config"}


def _write(file, items):
    """An item to a line, so that two releases can be compared by eye."""
    lines = (f"{json.dumps(name)}: {json.dumps(facts, sort_keys=True)}" for name, facts in items.items())
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _airflow_rows(database):
    """What the run left for the Curation tab."""
    found = {}
    with closing(sqlite3.connect(database)) as connection:
        connection.row_factory = sqlite3.Row
        for table in ("dag_run", "task_instance", "xcom"):
            for index, row in enumerate(map(dict, connection.execute(f"select * from {table}"))):
                kept = {name: value for name, value in row.items() if name not in _ABOUT_THE_MACHINE}
                found[f"{table} {index}"] = {name: value for name, value in kept.items() if value is not None}
    return found


def _record(checkout, scratch, release):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")} | {
        "PYTHONPATH": os.pathsep.join(map(str, [checkout / "provider", checkout / "plugins", ROOT])),
        "AIRFLOW_HOME": str(scratch / "airflow"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps(_BUNDLE),
    }

    def run(program, *arguments, **variables):
        command = [Path(sys.executable).with_name(program), *arguments]
        subprocess.run(command, env=environment | variables, cwd=scratch, check=True)

    for folder in ("examples", "dags"):
        shutil.copytree(checkout / folder, release / folder)
    run("python", "-c", _DESCRIBE, checkout, scratch / "surface.json")
    _write(release / "surface.json", json.loads((scratch / "surface.json").read_text()))

    run("airflow", "db", "migrate")
    run("airflow", "dags", "test", "corpusmill_plain", AIRFLOW__CORPUSMILL__RECIPES_FOLDER=str(RECORDED_AT))
    run("corpusmill", "run", RECORDED_AT / "daily.yaml", "--direct", "--date", DATE)
    shutil.copytree(RECORDED_AT, release / "sample")
    _write(release / "airflow_rows.json", _airflow_rows(scratch / "airflow" / "airflow.db"))
    _write(release / "output_format.json", output_format(RECORDED_AT))


def record(commit):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        checkout = scratch / "checkout"
        with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(["git", "archive", commit], cwd=ROOT))) as archive:
            archive.extractall(checkout, filter="data")
        release = FOLDER / tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["version"]
        for folder in (release, RECORDED_AT):
            if folder.exists():
                sys.exit(f"{folder} exists already, and is left as it is.")
        shutil.copytree(HERE / "sample", RECORDED_AT)
        try:
            _record(checkout, scratch, scratch / "release")
        finally:
            shutil.rmtree(RECORDED_AT)
        full_name = subprocess.check_output(["git", "rev-parse", f"{commit}^{{commit}}"], cwd=ROOT)
        (scratch / "release" / "commit.txt").write_bytes(full_name)
        shutil.copytree(scratch / "release", release)


if __name__ == "__main__":
    record(sys.argv[1])
