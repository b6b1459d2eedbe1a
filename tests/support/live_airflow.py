"""A real API server, scheduler, triggerer and DAG processor, as `corpusmill ui` starts them, driven over REST."""

import json
import shutil
import uuid
from contextlib import ExitStack, contextmanager
from urllib.parse import quote

import httpx

from corpusmill.cli.ui import USER, password, running_airflow, ui_environment
from corpusmill.clusters.local.launch import free_ports
from tests.support.data import ROOT
from tests.support.waiting import SECONDS, until

PASSWORDS = {"admin": "admin's", "guest": "guest's"}
# Each task is a fork of the scheduler, and each parse or callback one of the DAG processor. What those have imported
# once costs a task nothing, and it is most of a short task's time.
_PRELOAD = """
import importlib, sys

if {{"scheduler", "dag-processor"}} & set(sys.argv):
    for name in {modules!r}:
        importlib.import_module(name)
"""
_MODULES = ("corpusmill.airflow.dag", "corpusmill.airflow.recipe_folder")


class Run:
    def __init__(self, airflow, dag_id, run_id):
        self.airflow, self.dag_id, self.id = airflow, dag_id, run_id
        self.path = f"/dags/{dag_id}/dagRuns/{quote(run_id, safe='')}"

    @property
    def state(self):
        return self.airflow.call("GET", self.path)["state"]

    def ended(self, seconds=SECONDS):
        return until(lambda: (state := self.state) in ("success", "failed") and state, seconds)

    def tasks(self):
        return self.airflow.call("GET", f"{self.path}/taskInstances")["task_instances"]

    def task(self, task_id):
        found = self.airflow.call("GET", f"{self.path}/taskInstances", params={"task_id": task_id})["task_instances"]
        return next(task for task in found if task["task_id"] == task_id)

    def reaches(self, task_id, state):
        until(lambda: self.task(task_id)["state"] == state)

    def tab(self):
        return self.airflow.http.get(f"{self.airflow.address}/corpusmill{self.path.replace('dagRuns', 'runs')}").text

    def log(self, task_id, try_number=1, map_index=-1):
        path = f"{self.path}/taskInstances/{task_id}/logs/{try_number}"
        lines = self.airflow.call("GET", path, params={"map_index": map_index})["content"]
        return "\n".join(f"{line['event']} {line.get('error_detail') or ''}" for line in lines)

    def mark(self, task_id, state):
        self.airflow.call("PATCH", f"{self.path}/taskInstances/{task_id}", json={"new_state": state})

    def mark_run(self, state):
        self.airflow.call("PATCH", self.path, json={"state": state})

    def clear(self, task_id, *, only_failed):
        body = {"dag_run_id": self.id, "task_ids": [task_id], "only_failed": only_failed, "dry_run": False}
        self.airflow.call("POST", f"/dags/{self.dag_id}/clearTaskInstances", json=body)


class LiveAirflow:
    def __init__(self, home, environment, running):
        self.home, self._environment, self._running = home, environment, running
        self.restart()
        self.address = address = environment["AIRFLOW__API__BASE_URL"]
        token = self.token(USER, password(home))
        self.http = httpx.Client(
            base_url=f"{address}/api/v2", headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60
        )

    def token(self, username, password):
        login = {"username": username, "password": password}
        return httpx.post(f"{self.address}/auth/token", json=login, trust_env=False, timeout=60).json()["access_token"]

    def restart(self):
        self._running.close()
        self._running.enter_context(running_airflow(self.home, self._environment))

    def call(self, method, path, **options):
        response = self.http.request(method, path, **options)
        assert response.is_success, response.text
        return response.json()

    def trigger(self, dag_id, run_id=None, **conf):
        until(lambda: self.http.get(f"/dags/{dag_id}").is_success)
        run_id = run_id or f"test:{uuid.uuid4().hex[:8]}+00"
        self.call("POST", f"/dags/{dag_id}/dagRuns", json={"dag_run_id": run_id, "logical_date": None, "conf": conf})
        return Run(self, dag_id, run_id)


@contextmanager
def live_airflow(home, *, dags, recipes=None, examples=(), preload=(), **variables):
    password(home)
    (home / "plugins").mkdir()
    (home / "plugins" / "preload.py").write_text(_PRELOAD.format(modules=[*_MODULES, *preload]))
    environment = ui_environment(home, recipes, *free_ports(1)) | variables
    bundles = json.loads(environment["AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST"])
    own = {"name": "tests", "classpath": "airflow.dag_processing.bundles.local.LocalDagBundle"}
    bundles.append({**own, "kwargs": {"path": str(dags)}})
    if examples:
        (home / "examples").mkdir()
        for name in examples:
            shutil.copy(ROOT / "examples" / name, home / "examples")
        bundles.append({**own, "name": "examples", "kwargs": {"path": str(home / "examples")}})
    environment["AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST"] = json.dumps(bundles)
    environment["AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL"] = "3600"
    with ExitStack() as running:
        yield LiveAirflow(home, environment | {"PYTHONPATH": str(ROOT)}, running)


def started(airflow, dag_id, gate):
    run = airflow.trigger(dag_id, gate=str(gate.folder))
    until(lambda: gate.starts)
    return run
