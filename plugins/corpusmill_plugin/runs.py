"""A run's curations, from Airflow's database alone."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from airflow.models import TaskInstance
from airflow.models.xcom import XComModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from corpusmill.airflow.notes import NOTE_KEY
from corpusmill.airflow.pod_stages import BEFORE_PODS
from corpusmill.engine.protocol import unpack_tab
from corpusmill.report.page import Curation, Step
from corpusmill.report.summary import outcome
from corpusmill.runtime.declaration import POD_PREFIX
from corpusmill.stages.graph import STAGES
from corpusmill_plugin.examples import read_examples

_STEPS = (
    "wait_for_earlier_dates",
    "create_cluster",
    "wait_for_cluster",
    "wait_for_cache",
    *(s.name for s in STAGES),
    "delete_cluster",
)
_NOTES_PER_STEP = 6
_WAITING = dict.fromkeys(["scheduled", "queued"], "Waiting for a free slot in Airflow")
_GOING = ("running", "deferred", "up_for_retry", "up_for_reschedule", "restarting", *_WAITING)


@dataclass(frozen=True)
class _Task:
    state: str | None
    label: str
    note: dict[str, Any]

    def words(self) -> str:
        if self.state in _WAITING:
            return _WAITING[self.state]
        if self.state in ("failed", "skipped"):
            return str(self.note.get("error", "Its log has the cause." if self.state == "failed" else ""))
        if self.state == "up_for_retry":
            return f"Will try again. {self.note.get('error', '')}"
        return str(self.note.get("doing", "")) if self.state in _GOING else ""


def _step(name: str, tasks: Sequence[_Task]) -> Step:
    states = {task.state for task in tasks}
    done = [task for task in tasks if task.state == "success"]
    if "failed" in states:
        state = "failed"
    elif states & set(_GOING) or 0 < len(done) < len(tasks):
        state = "running" if states & {*_GOING, None} else "skipped"
    else:
        state = "done" if done else "skipped" if states == {"skipped"} else "pending"
    results = [task.note["result"] for task in done if "result" in task.note]
    pressing = sorted(tasks, key=lambda task: (task.state != "failed", task.state in _WAITING))
    notes = [(task.label, words) for task in pressing if (words := task.words())]
    return Step(name, state, len(done), len(tasks), outcome(results) if results else "", notes[:_NOTES_PER_STEP])


def _steps(tasks: dict[str, list[_Task]]) -> list[Step]:
    """Without the stages that a recipe from the run's params turned out not to want."""
    pods = sorted(name for name in tasks if name.startswith(POD_PREFIX))
    at = _STEPS.index(BEFORE_PODS) + 1
    names = [name for name in (*_STEPS[:at], *pods, *_STEPS[at:]) if name in tasks]
    return [_step(name, tasks[name]) for name in names if not any(task.note.get("unwanted") for task in tasks[name])]


def _curation(group: str, tasks: dict[str, list[_Task]]) -> Curation:
    publish = tasks["publish"][0]
    if publish.state != "success" or not publish.note.get("tab"):
        return Curation(group, _steps(tasks))
    tab = unpack_tab(publish.note["tab"])
    examples = read_examples(tab["dataset"], tab["examples"]) if tab["examples"] else None
    return Curation(group, report=tab["report"], dataset=tab["dataset"], examples=examples)


def curations_of(session: Session, dag_id: str, run_id: str) -> list[Curation]:
    """One for each task group that holds a recipe's stages."""
    stored = select(XComModel.task_id, XComModel.map_index, XComModel.value).filter_by(
        dag_id=dag_id, run_id=run_id, key=NOTE_KEY
    )
    notes = {(task_id, index): json.loads(value) for task_id, index, value in session.execute(stored)}
    groups: dict[str, dict[str, list[_Task]]] = defaultdict(lambda: defaultdict(list))
    ours = set()
    instances = select(TaskInstance).filter_by(dag_id=dag_id, run_id=run_id).order_by(TaskInstance.map_index)
    for ti in session.scalars(instances):
        group, _, name = ti.task_id.rpartition(".")
        if ti.state != "removed":
            note = notes.get((ti.task_id, ti.map_index), {})
            groups[group][name].append(_Task(ti.state, ti._rendered_map_index or "", note))
            if (name, ti.operator) == ("publish", "StageOperator"):
                ours.add(group)
    return [_curation(group, groups[group]) for group in sorted(ours)]
