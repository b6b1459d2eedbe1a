"""The handle of a KubeRay cluster. All its state is on the RayCluster, so any process can carry on from any other."""

import base64
import time
from collections.abc import Mapping

from corpusmill.clusters.base import Cluster, ClusterGoneError
from corpusmill.clusters.http import UnreachableError
from corpusmill.clusters.jobs_api import DASHBOARD_PORT, JobsClient
from corpusmill.clusters.kubernetes import annotations
from corpusmill.clusters.kubernetes.api import (
    RAY_CLUSTERS,
    SECONDS_FOR_A_NAME_TO_BE_FREED,
    SECRETS,
    Kubernetes,
    Object,
    is_ending,
)
from corpusmill.clusters.kubernetes.deadlines import check_deadlines, phase_change, times_to_start
from corpusmill.clusters.kubernetes.fluid.cache import DATASETS, FluidCache
from corpusmill.clusters.kubernetes.manifests import scheduler_for
from corpusmill.clusters.kubernetes.ray_cluster import ray_cluster
from corpusmill.clusters.kubernetes.sizing import grown, workers_for
from corpusmill.clusters.kubernetes.status import ClusterStatus, is_up, status_of
from corpusmill.clusters.kubernetes.storage_secret import secret_name, storage_secret
from corpusmill.errors import ClusterError
from corpusmill.recipe.kuberay import KubeRaySettings


class KubeRayCluster(Cluster):
    def __init__(self, name: str, settings: KubeRaySettings, api: Kubernetes, owner: annotations.Owner) -> None:
        super().__init__(name, None, settings.python)
        self.settings = settings
        self.api = api
        self._owner = owner
        self._scheduler = scheduler_for(settings)
        self._cache = settings.cache and FluidCache(api, name, settings.cache.fluid)
        self._cache_labels = owner.labels | {annotations.CACHE_OF: name}
        self._clients: dict[str, JobsClient] = {}

    def _annotate(self, annotations: Object) -> Object | None:
        return self.api.patch(RAY_CLUSTERS, self.name, {"metadata": {"annotations": annotations}})

    def _lease(self) -> dict[str, str]:
        return {annotations.EXPIRES: annotations.stamp(self.settings.lease)}

    def _join_or_create(self, user: str) -> Object | None:
        use = {annotations.user_key(user): user, **self._lease()}
        if found := self._annotate(use):
            return found
        cluster = ray_cluster(self.name, self.settings, self._owner)
        cluster = self._scheduler.enrol(self._cache.dataset.mounted_in(cluster) if self._cache else cluster)
        longest = self.settings.queue_timeout + self.settings.startup_timeout + self.settings.run_timeout
        cluster["metadata"]["annotations"] |= {**use, annotations.ENDS_BY: annotations.stamp(longest)}
        self._scheduler.check(self.api, cluster)
        return self.api.create(RAY_CLUSTERS, cluster)

    def acquire(self, user: str, secrets: Mapping[str, str] | None = None) -> None:
        deadline = time.monotonic() + SECONDS_FOR_A_NAME_TO_BE_FREED
        while (cluster := self._join_or_create(user)) is None or is_ending(cluster):
            if time.monotonic() > deadline:
                raise ClusterError(f"An earlier RayCluster {self.name} is still being deleted")
            time.sleep(1)
        if self.settings.has_secrets and self.api.get(SECRETS, secret_name(self.name)) is None:
            self.api.create(SECRETS, storage_secret(cluster, secrets or {}))
        if self._cache:
            # After the RayCluster, so that the reaper can tell that a cache without one is left over.
            self._cache.create(self._cache_labels, self.settings.data)
        self._scheduler.submit(self.api, cluster)

    def release(self, user: str) -> None:
        cluster = self._annotate({annotations.user_key(user): None})
        # The delete fails if a new user has joined meanwhile, but also after any other change.
        while cluster and not annotations.users_of(cluster) and not is_ending(cluster):
            deleted = self.api.delete(RAY_CLUSTERS, self.name, if_unchanged=cluster)
            cluster = None if deleted else self.api.get(RAY_CLUSTERS, self.name)
        if cluster is None or is_ending(cluster):
            self._delete_cache()

    def delete(self) -> None:
        self.api.delete(RAY_CLUSTERS, self.name)
        self._delete_cache()

    def found(self) -> Object | None:
        cluster = self.api.get(RAY_CLUSTERS, self.name)
        return None if cluster is None or is_ending(cluster) else cluster

    def wait_until_gone(self) -> bool:
        """With its pods. False if somebody has started it again."""
        return self.api.wait_until_gone(RAY_CLUSTERS, self.name)

    def _delete_cache(self) -> None:
        """Only after the pods, which would hang on a mount that has lost its runtime."""
        if self._cache and self.wait_until_gone():
            self._cache.delete()

    def check_access(self) -> None:
        """Raises if KubeRay, Fluid or the Dataset to be used is not there, or not ours to see in this namespace."""
        self.api.get(RAY_CLUSTERS, self.name)
        if self._cache:
            self.api.get(DATASETS, self._cache.dataset.name)

    def caching(self) -> tuple[bool, str]:
        self._current()
        return self._cache.status() if self._cache else super().caching()

    def grow(self, input_bytes: int) -> str | None:
        if (group := self.settings.auto_group) is None:
            return None
        count = workers_for(self.settings, input_bytes)
        while (changes := grown(self._current(), group.name, count)) and not self.api.patch(
            RAY_CLUSTERS, self.name, changes
        ):
            pass
        return f"For {input_bytes / 1e9:,.1f} GB of input, the size of the group {group.name} is {count}"

    def times_to_start(self) -> dict[str, float]:
        return times_to_start(self._current())

    def _current(self) -> Object:
        if (cluster := self.found()) is None:
            raise ClusterGoneError(f"There is no RayCluster {self.name} in the namespace {self.api.namespace}")
        if -annotations.seconds_since(cluster, annotations.EXPIRES) < 0.9 * self.settings.lease:
            self._annotate(self._lease())
        return cluster

    def keep_alive(self) -> Object:
        """The RayCluster, for a user that needs no Ray. Renews its lease, and raises past its `run_timeout`."""
        check_deadlines(cluster := self._current(), ClusterStatus("ready"), self.settings)
        return cluster

    def _note(self, cluster: Object, status: ClusterStatus) -> str | None:
        if changes := phase_change(cluster, status):
            self._annotate(changes)
        check_deadlines(cluster, status, self.settings)
        return status.reason and f"{status.phase}. {status.reason}"

    def _with_cache(self, status: ClusterStatus) -> ClusterStatus:
        if not self._cache or not (unbound := self._cache.why_unbound()):
            return status
        # The last user of an earlier RayCluster may have deleted the cache after this one had adopted it.
        self._cache.restore(self._cache_labels)
        if status.phase == "queued":
            return ClusterStatus("queued", f"{status.reason}; {unbound}")
        if self._cache.lacks_nodes():
            return ClusterStatus("queued", f"{unbound}; its pods have no nodes yet")
        return ClusterStatus("starting", unbound)

    def waiting_for(self) -> str | None:
        cluster = self._current()
        if not is_up(cluster):
            status = status_of(self.api, cluster, self._scheduler)
            return self._note(cluster, self._with_cache(status))
        try:
            self._jobs_of(cluster).version()
        except UnreachableError as error:
            return self._note(cluster, ClusterStatus("starting", str(error)))
        return self._note(cluster, ClusterStatus("ready"))

    def dashboard(self) -> str:
        address = self.settings.dashboard_url or f"http://{{name}}-head-svc.{{namespace}}.svc:{DASHBOARD_PORT}"
        return address.replace("{name}", self.name).replace("{namespace}", self.api.namespace).rstrip("/")

    def holding_jobs_up(self) -> str | None:
        return self.waiting_for()

    def _jobs_of(self, cluster: Object) -> JobsClient:
        uid = cluster["metadata"]["uid"]  # A cluster that was made again has another token.
        if uid not in self._clients:
            secret = self.api.get(SECRETS, self.name)
            if secret is None:
                raise ClusterGoneError(f"KubeRay created no token for {self.name}. Use KubeRay 1.5.1 or later.")
            token, service = base64.b64decode(secret["data"]["auth_token"]).decode(), f"{self.name}-head-svc"
            if self.settings.access == "service" or (self.settings.access == "auto" and self.api.in_cluster):
                self._clients[uid] = JobsClient(f"http://{service}.{self.api.namespace}.svc:{DASHBOARD_PORT}", token)
            else:
                self._clients[uid] = self.api.jobs_by_proxy(service, token)
        return self._clients[uid]

    def jobs(self) -> JobsClient:
        cluster = self._current()
        if annotations.READY_AT not in annotations.annotations_of(cluster):
            raise ClusterGoneError(f"The RayCluster {self.name} is not running yet")
        return self._jobs_of(cluster)
