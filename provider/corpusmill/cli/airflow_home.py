"""The environment of an Airflow that is ours: SQLite, in its own home, untouched by the user's other Airflow."""

import os
import sys
from pathlib import Path

# On a busy laptop, a writer can hold the lock for longer than the usual five seconds.
SQLITE_OPTIONS = {"timeout": 30}


def hostname() -> str:
    return "localhost"


def airflow_environment(home: Path, **settings: str) -> dict[str, str]:
    """`settings` are named as in `SECTION__KEY`. Connections, variables and pools from the environment pass through."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("AIRFLOW")
        or name.startswith(("AIRFLOW_CONN_", "AIRFLOW_VAR_", "AIRFLOW__CORPUSMILL__POOLS_FILE"))
    }
    settings = {"CORE__LOAD_EXAMPLES": "False", "LOGGING__COLORED_CONSOLE_LOG": "False", **settings}
    return {
        **inherited,
        **{f"AIRFLOW__{name}": value for name, value in settings.items()},
        "AIRFLOW_HOME": str(home),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
        "PYTHONUNBUFFERED": "1",
    }
