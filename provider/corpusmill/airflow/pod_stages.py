"""The container stages that are tasks of their own. This imports no Airflow, so that a command can list them too."""

from collections.abc import Sequence
from dataclasses import replace

from corpusmill.recipe.cluster import ClusterSettings
from corpusmill.recipe.kuberay import RaySettings
from corpusmill.recipe.models import Recipe
from corpusmill.runtime.declaration import POD_PREFIX, Stage
from corpusmill.stages import annotate
from corpusmill.stages.graph import stages_of

BEFORE_PODS = annotate.STAGE.name


def is_pod(stage: Stage) -> bool:
    return stage.name.startswith(POD_PREFIX)


def stages_in_airflow(recipe: Recipe, cluster: ClusterSettings) -> Sequence[Stage]:
    """The recipe's stages and, on Kubernetes, one more for each container that a stage runs in a pod."""
    stages: list[Stage] = []
    pods_of: dict[str, list[str]] = {}
    for stage in stages_of(recipe):
        after = tuple(name for upstream in stage.after for name in pods_of[upstream] or [upstream])
        pods = [
            Stage(
                POD_PREFIX + name,
                f"Run the container stage {name} in a pod.",
                after=(stage.name,),
                mapped_over=stage.mapped_over,
            )
            for name in (stage.pods(recipe) if isinstance(cluster, RaySettings) else ())
        ]
        pods_of[stage.name] = [pod.name for pod in pods]
        stages += [replace(stage, after=after), *pods]
    return stages
