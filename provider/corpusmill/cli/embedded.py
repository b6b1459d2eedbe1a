"""Runs a recipe's DAG in a child process that is a whole Airflow, and keeps that Airflow's log off the screen."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from corpusmill.cli.airflow_home import airflow_environment
from corpusmill.engine.protocol import error_of, parse_result
from corpusmill.errors import ClusterError, UserError
from corpusmill.recipe.models import Recipe

_DAG_FILE = "from corpusmill.cli.embedded_airflow import build_dag\n\ndag = build_dag()\n"
# Airflow's start makes millions of lasting objects, so the collector is held back before anything is imported.
_CHILD = (
    "from corpusmill.engine.garbage import collect_garbage_seldom; collect_garbage_seldom(); "
    "import runpy; runpy.run_module('corpusmill.cli.embedded_airflow', run_name='__main__')"
)


def run_through_airflow(recipe: Recipe, on_line: Callable[[str], None], date: datetime) -> dict[str, Any]:
    home = Path(tempfile.mkdtemp(prefix="corpusmill-airflow-"))
    (home / "dags").mkdir()
    (home / "dags" / "run.py").write_text(_DAG_FILE)
    (home / "recipe.json").write_text(json.dumps(recipe.to_dict()))
    log_path = home / "airflow.log"
    results: dict[str, dict[str, Any]] = {}
    with (
        log_path.open("w", encoding="utf-8", buffering=1) as log,
        subprocess.Popen(
            [sys.executable, "-P", "-c", _CHILD, date.isoformat()],
            env=airflow_environment(home),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as child,
    ):
        assert child.stdin and child.stdout
        try:
            for line in child.stdout:
                log.write(line)
                on_line(line)
                # The first failure is the cause; later ones follow from it.
                if (result := parse_result(line)) and (result["stage"] != "airflow" or "airflow" not in results):
                    results[result["stage"]] = result
        except KeyboardInterrupt:
            child.communicate()  # Closing its input tells the child to delete its cluster and end.
            shutil.rmtree(home, ignore_errors=True)
            raise
        child.wait()

    failure = results.get("airflow")
    if child.returncode and (failure is None or failure["retry"]):
        cause = failure["error"] if failure else f"Airflow ended with code {child.returncode}."
        raise ClusterError(f"{cause}\nAirflow's log is {log_path}")
    shutil.rmtree(home, ignore_errors=True)
    if failure:
        raise UserError(failure["error"])
    if skipped := next((result for result in results.values() if result.get("skip")), None):
        raise error_of(skipped)
    return results["publish"]
