"""What each task tells the Curation tab: what it is doing, why it failed, or what it did."""

import json
from collections.abc import Mapping
from typing import Any

NOTE_KEY = "corpusmill_note"

TaskKey = Mapping[str, Any]


def key_of(task_instance: Any) -> TaskKey:
    key = {name: getattr(task_instance, name) for name in ("dag_id", "task_id", "run_id")}
    return key | {"map_index": -1 if task_instance.map_index is None else task_instance.map_index}


def leave_note(task: TaskKey, **note: Any) -> None:
    """It replaces the task's last one."""
    # Not the deployment's own XCom class, which may put a value where the API server cannot reach it.
    from airflow.sdk.bases.xcom import BaseXCom

    # As text, since Airflow takes some keys of a mapping for its own marks, and PostgreSQL reorders them.
    BaseXCom.set(NOTE_KEY, json.dumps(note), **task)


def read_note(task: TaskKey) -> dict[str, Any]:
    from airflow.sdk.bases.xcom import BaseXCom

    return dict(json.loads(BaseXCom.get_one(key=NOTE_KEY, **task) or "{}"))
