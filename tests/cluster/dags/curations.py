"""Airflow DAGs whose recipes have container stages."""

import os
from datetime import timedelta
from pathlib import Path

from airflow.sdk import DAG, TaskGroup

from corpusmill.airflow import CurationDag, CurationTaskGroup
from tests.cluster.support.curation import OFF, recipe
from tests.cluster.support.settings import CLUSTER, RAYLESS
from tests.support.many_files import long_paths

FOLDER = Path(os.environ["CURATION_FOLDER"])
SHARED = CLUSTER | {"name": "shared", "storage": {"conn_id": "store"}, "workers": {"replicas": 2, "cpu": 1}}
# The image and the namespace are meant for pods of the DAG's own.
DEFAULTS = {"retries": 1, "retry_delay": timedelta(0), "image": "theirs", "namespace": "theirs"}
TALKING = {"spec": {"containers": [{"name": "ray", "terminationMessagePolicy": "FallbackToLogsOnError"}]}}
FAULTS = {
    "crash": {"command": ["sh", "-c", "echo last words; exit 3"], "pod_template": TALKING},
    "typo": {"command": "true", "image": "scorer:typo"},
    "mute": {"command": "true"},
}

with DAG("two_groups", default_args=DEFAULTS):
    with TaskGroup("outer"):
        CurationTaskGroup("good", recipe=recipe(FOLDER), cluster=SHARED)
    faulty = {name: {"image": CLUSTER["image"], "signals": name, **fault} for name, fault in FAULTS.items()}
    bad = {"input": FOLDER / "in", "output": FOLDER / "bad", "containers": faulty, **OFF}
    CurationTaskGroup("bad", recipe=bad, cluster=SHARED, deferrable=False)

many_inputs = recipe(FOLDER / "blocking") | OFF | {"input": long_paths(FOLDER / "blocking" / "in")}
CurationDag("blocking_pod", recipe=many_inputs, cluster=RAYLESS, deferrable=False, default_args=DEFAULTS)
