"""The Airflow provider. The names in ``__all__`` are public; the modules that hold them are not."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpusmill.airflow.bundle import CorpusmillBundle
    from corpusmill.airflow.dag import CurationDag
    from corpusmill.airflow.hooks.ray import RayHook
    from corpusmill.airflow.operators.cluster import CreateRayClusterOperator, DeleteRayClusterOperator
    from corpusmill.airflow.operators.job import RayJobOperator
    from corpusmill.airflow.operators.pod_group import CreatePodGroupOperator, DeletePodGroupOperator
    from corpusmill.airflow.operators.reaper import ReapRayClustersOperator
    from corpusmill.airflow.sensors.cluster import RayClusterSensor
    from corpusmill.airflow.sensors.job import RayJobSensor
    from corpusmill.airflow.sensors.pod_group import PodGroupSensor
    from corpusmill.airflow.task_group import CurationTaskGroup

__all__ = [
    "CorpusmillBundle",
    "CreatePodGroupOperator",
    "CreateRayClusterOperator",
    "CurationDag",
    "CurationTaskGroup",
    "DeletePodGroupOperator",
    "DeleteRayClusterOperator",
    "PodGroupSensor",
    "RayClusterSensor",
    "RayHook",
    "RayJobOperator",
    "RayJobSensor",
    "ReapRayClustersOperator",
]

_MODULES = {
    "CorpusmillBundle": "bundle",
    "CreatePodGroupOperator": "operators.pod_group",
    "CreateRayClusterOperator": "operators.cluster",
    "CurationDag": "dag",
    "CurationTaskGroup": "task_group",
    "DeletePodGroupOperator": "operators.pod_group",
    "DeleteRayClusterOperator": "operators.cluster",
    "PodGroupSensor": "sensors.pod_group",
    "RayClusterSensor": "sensors.cluster",
    "RayHook": "hooks.ray",
    "RayJobOperator": "operators.job",
    "RayJobSensor": "sensors.job",
    "ReapRayClustersOperator": "operators.reaper",
}


def __getattr__(name: str) -> Any:
    # Airflow imports this package while it is itself starting, to read the provider's description.
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
