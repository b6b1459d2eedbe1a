"""The child process of `corpusmill run`: sets up Airflow's database, and runs the DAG as `airflow dags test` does."""

import gc
import json
import os
import sys
import threading
from datetime import datetime
from pathlib import Path

from airflow.sdk import DAG, Context
from airflow.sdk.exceptions import AirflowFailException

from corpusmill.airflow import CurationDag, in_process
from corpusmill.engine.protocol import failure_line
from corpusmill.errors import UserError


def _tell_the_parent(context: Context) -> None:
    error = context.get("exception")
    if isinstance(error, BaseException):
        print(failure_line("airflow", UserError(str(error)) if isinstance(error, AirflowFailException) else error))


def build_dag() -> DAG:
    recipe = json.loads(Path(os.environ["AIRFLOW_HOME"], "recipe.json").read_text())
    return CurationDag(
        "corpusmill_run", recipe=recipe, schedule=None, default_args={"on_failure_callback": _tell_the_parent}
    )


def _end_with_the_parent() -> None:
    """The parent holds our input open until it is interrupted or killed."""
    os.read(sys.stdin.fileno(), 1)
    try:
        in_process.interrupt()
    finally:
        os._exit(1)


def main(date: str) -> int:
    from airflow.utils.db import initdb

    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    initdb()
    return 0 if build_dag().test(run_after=datetime.fromisoformat(date), logical_date=None).state == "success" else 1


if __name__ == "__main__":
    code = main(sys.argv[1])
    gc.freeze()  # Or Python would walk every object before it ends.
    sys.exit(code)
