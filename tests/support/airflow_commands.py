"""Airflow's own commands, on a home of the test's."""

import os
import shutil
from functools import cache
from pathlib import Path

from corpusmill.cli.ui import ui_environment
from tests.support.commands import command


@cache
def _empty_database():
    home = Path(os.environ["AIRFLOW_HOME"]).with_name("migrated")
    done = command("airflow", "db", "migrate", env=ui_environment(home, None, 1))
    assert done.returncode == 0, done.stderr
    return home / "airflow.db"


def _copy_database(home):
    """In place of `airflow db migrate`, which runs once."""
    home.mkdir(parents=True, exist_ok=True)
    for file in _empty_database().parent.glob("airflow.db*"):
        shutil.copy(file, home)


def airflow_command(home, recipes, *arguments):
    """What it printed."""
    if not (home / "airflow.db").exists():
        _copy_database(home)
    done = command("airflow", *arguments, env=ui_environment(home, recipes, 1))
    return done.stdout + done.stderr
