"""The container stages that are tasks of their own. This imports no Airflow, so that a command can list them too."""

from collections.abc import Sequence
from dataclasses import replace

from corpusmill.recipe.cluster import ClusterSettings
from corpusmill.recipe.graph import POD_PREFIX, Stage, stages_of
from corpusmill.recipe.kuberay import RaySettings
from corpusmill.recipe.models import Recipe

BEFORE_PODS = "annotate"


def is_pod(stage: Stage) -> bool:
    return stage.name.startswith(POD_PREFIX)


def stages_in_airflow(recipe: Recipe, cluster: ClusterSettings) -> Sequence[Stage]:
    """The recipe's stages and, on Kubernetes, one more for each container that has an image."""
    pods = [
        Stage(POD_PREFIX + name, f"Run the container stage {name} in a pod.", (BEFORE_PODS,), "split")
        for name, container in recipe.containers.items()
        if container.image and isinstance(cluster, RaySettings)
    ]
    stages = []
    for stage in stages_of(recipe):
        follows_pods = pods and BEFORE_PODS in stage.after
        stages.append(replace(stage, after=tuple(pod.name for pod in pods)) if follows_pods else stage)
        stages += pods if stage.name == BEFORE_PODS else []
    return stages
