"""Telling the skips that a DAG meant from those that marking a run or a task by hand leaves."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from graphlib import TopologicalSorter
from typing import Any, cast

from airflow.sdk import Context

from corpusmill.airflow.notes import key_of, read_note

_BRANCH_KEY = "skipmixin_key"
_SKIPPED_BY_ANY = ("all_success", "none_skipped", "all_done_min_one_success")
_SKIPPED_BY_SUCCESS = ("all_failed", "one_failed", "all_skipped")


class Skips:
    """Of one run. `own_ids` are a curation's tasks, which skip themselves only for a date without input."""

    def __init__(self, context: Context, own_ids: Collection[str]) -> None:
        self._ti = cast(Any, context["ti"])  # Its protocol leaves out `get_task_breadcrumbs`.
        self._dag, self._own_ids = context["dag"], own_ids
        self._ended: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
        for instance in self._ti.get_task_breadcrumbs(self._dag.dag_id, context["run_id"]):
            self._ended[instance["task_id"]].append(instance)

    def _instances(self, task_id: str, state: str) -> list[Mapping[str, Any]]:
        return [one for one in self._ended[task_id] if one["state"] == state]

    def _passed_over_by(self, task: Any) -> set[str]:
        """The tasks that a branch or a short circuit has chosen to skip."""
        skipped: set[str] = set()
        for one in self._instances(task.task_id, "success") if task.inherits_from_skipmixin else ():
            choice = self._ti.xcom_pull(task.task_id, key=_BRANCH_KEY, map_indexes=one["map_index"]) or {}
            skipped |= task.downstream_task_ids - set(choice.get("followed", task.downstream_task_ids))
            skipped |= set(choice.get("skipped", ()))
        return skipped

    def _skipped_itself(self, task: Any) -> bool:
        skipped = self._instances(task.task_id, "skipped")
        if task.task_id in self._own_ids:
            keys = ({**key_of(self._ti), "task_id": task.task_id, "map_index": one["map_index"]} for one in skipped)
            return any("no_input" in read_note(key) for key in keys)
        is_mapped_over_nothing = task.get_needs_expansion() and skipped[0]["map_index"] < 0
        has_run = any(one["duration"] for one in skipped)
        return has_run or is_mapped_over_nothing or task.trigger_rule in _SKIPPED_BY_SUCCESS

    def was_meant(self, task_id: str) -> bool:
        """Whether the task was skipped, and that goes back to a branch or to a task that skipped itself."""
        relevant = {task_id, *self._dag.get_task(task_id).get_flat_relative_ids(upstream=True)}
        upstream = {one: self._dag.get_task(one).upstream_task_ids for one in relevant}
        meant: set[str] = set()
        passed_over: set[str] = set()
        for task in map(self._dag.get_task, TopologicalSorter(upstream).static_order()):
            passed_over |= self._passed_over_by(task)
            if not self._instances(task.task_id, "skipped"):
                continue
            before = task.upstream_task_ids
            follows = before & meant and (before <= meant or task.trigger_rule in _SKIPPED_BY_ANY)
            could_run = all(one in meant or self._instances(one, "success") for one in before)
            if follows or task.task_id in passed_over or (could_run and self._skipped_itself(task)):
                meant.add(task.task_id)
        return task_id in meant
