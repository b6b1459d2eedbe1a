"""The Airflow provider. The names in ``__all__`` are public; the modules that hold them are not."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpusmill.airflow.bundle import CorpusmillBundle
    from corpusmill.airflow.dag import CurationDag
    from corpusmill.airflow.hooks.ray import RayHook
    from corpusmill.airflow.operators.cluster import (
        CreateRayClusterOperator,
        DeleteRayClusterOperator,
        GrowRayClusterOperator,
    )
    from corpusmill.airflow.operators.fluid import CreateFluidCacheOperator, DeleteFluidCacheOperator
    from corpusmill.airflow.operators.job import RayJobOperator
    from corpusmill.airflow.operators.placement import ChooseClusterOperator
    from corpusmill.airflow.operators.pod_group import CreatePodGroupOperator, DeletePodGroupOperator
    from corpusmill.airflow.operators.reaper import ReapRayClustersOperator
    from corpusmill.airflow.operators.yunikorn import SubmitToYuniKornOperator
    from corpusmill.airflow.sensors.cache import FluidCacheSensor
    from corpusmill.airflow.sensors.cluster import RayClusterSensor
    from corpusmill.airflow.sensors.job import RayJobSensor
    from corpusmill.airflow.sensors.pod_group import PodGroupSensor
    from corpusmill.airflow.task_group import CurationTaskGroup

__all__ = [
    "ChooseClusterOperator",
    "CorpusmillBundle",
    "CreateFluidCacheOperator",
    "CreatePodGroupOperator",
    "CreateRayClusterOperator",
    "CurationDag",
    "CurationTaskGroup",
    "DeleteFluidCacheOperator",
    "DeletePodGroupOperator",
    "DeleteRayClusterOperator",
    "FluidCacheSensor",
    "GrowRayClusterOperator",
    "PodGroupSensor",
    "RayClusterSensor",
    "RayHook",
    "RayJobOperator",
    "RayJobSensor",
    "ReapRayClustersOperator",
    "SubmitToYuniKornOperator",
]

_MODULES = {
    "ChooseClusterOperator": "operators.placement",
    "CorpusmillBundle": "bundle",
    "CreateFluidCacheOperator": "operators.fluid",
    "CreatePodGroupOperator": "operators.pod_group",
    "CreateRayClusterOperator": "operators.cluster",
    "CurationDag": "dag",
    "CurationTaskGroup": "task_group",
    "DeleteFluidCacheOperator": "operators.fluid",
    "DeletePodGroupOperator": "operators.pod_group",
    "DeleteRayClusterOperator": "operators.cluster",
    "FluidCacheSensor": "sensors.cache",
    "GrowRayClusterOperator": "operators.cluster",
    "PodGroupSensor": "sensors.pod_group",
    "RayClusterSensor": "sensors.cluster",
    "RayHook": "hooks.ray",
    "RayJobOperator": "operators.job",
    "RayJobSensor": "sensors.job",
    "ReapRayClustersOperator": "operators.reaper",
    "SubmitToYuniKornOperator": "operators.yunikorn",
}


def __getattr__(name: str) -> Any:
    # Airflow imports this package while it is itself starting, to read the provider's description.
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
