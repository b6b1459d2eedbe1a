"""All objects of a `kuberay` cluster."""

from corpusmill.clusters.kubernetes.annotations import Owner
from corpusmill.clusters.kubernetes.api import Object
from corpusmill.clusters.kubernetes.fluid.dataset import Dataset
from corpusmill.clusters.kubernetes.pod_template import overlay
from corpusmill.clusters.kubernetes.ray_cluster import ray_cluster
from corpusmill.clusters.kubernetes.scheduler import Scheduler
from corpusmill.clusters.kubernetes.volcano import Volcano
from corpusmill.clusters.kubernetes.yunikorn import YuniKorn
from corpusmill.recipe.kuberay import KubeRaySettings


def scheduler_for(settings: KubeRaySettings) -> Scheduler:
    if settings.scheduler == "yunikorn":
        return YuniKorn(settings.queue)
    return Volcano(settings.queue, settings.priority_class) if settings.scheduler == "volcano" else Scheduler()


def manifests(name: str, settings: KubeRaySettings) -> list[Object]:
    """As they stand once the cluster is submitted, without what only a run can know."""
    scheduler, cluster, cached = scheduler_for(settings), ray_cluster(name, settings, Owner()), []
    if settings.cache:
        cache = Dataset(name, settings.cache.fluid, settings.namespace)
        cluster, cached = cache.mounted_in(cluster), cache.objects({}, settings.data)
    cluster = scheduler.enrol(cluster)
    cluster["spec"].pop("suspend", None)
    where = {"metadata": {"namespace": settings.namespace}} if settings.namespace else {}
    return [overlay(found, where) for found in (cluster, *scheduler.companions(cluster), *cached)]
