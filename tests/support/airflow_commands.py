"""Airflow's own commands, on a home of the test's."""

import json
import os
import shutil
from functools import cache
from pathlib import Path

from corpusmill.cli.ui import ui_environment
from tests.support.commands import command

_IN_TURN = """
import json, os, sys
os.dup2(1, 2)
import airflow.__main__, airflow.cli.commands.task_command, corpusmill.airflow.dag, corpusmill.airflow.recipe_folder

for arguments in json.loads(sys.argv[1]):
    if not os.fork():
        sys.argv = ["airflow", *arguments]
        sys.exit(airflow.__main__.main())
    os.wait()
    os.write(1, bytes(1))
"""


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


def _environment(home, recipes):
    if not (home / "airflow.db").exists():
        _copy_database(home)
    return ui_environment(home, recipes, 1)


def airflow_command(home, recipes, *arguments):
    """What it printed."""
    done = command("airflow", *arguments, env=_environment(home, recipes))
    return done.stdout + done.stderr


def airflow_commands(home, recipes, commands):
    """What each printed. They run in turn, as forks of a process that has done their imports."""
    done = command("python", "-c", _IN_TURN, json.dumps(commands), env=_environment(home, recipes))
    return done.stdout.split("\0")[:-1]
