"""The interface behind which every pod scheduler stands."""

from corpusmill.clusters.kubernetes.api import Kubernetes, Object


class Scheduler:
    """As it is, Kubernetes' own scheduler, which knows neither queues nor gangs."""

    def enrol(self, cluster: Object) -> Object:
        """The RayCluster, changed so that its pods go to this scheduler."""
        return cluster

    def companions(self, cluster: Object) -> list[Object]:
        """The objects that `submit` creates."""
        return []

    def check(self, api: Kubernetes, cluster: Object) -> None:
        """Raises if the cluster could never be scheduled."""

    def submit(self, api: Kubernetes, cluster: Object) -> None:
        """Put a RayCluster that exists into the queue."""

    def holding_back(self, api: Kubernetes, cluster: Object, *, has_unplaced_pods: bool) -> str | None:
        """Why the scheduler keeps the cluster waiting, if it does. Raises if it always will."""
        return None

    def trying_again(self, api: Kubernetes, cluster: Object, pods: list[Object]) -> str | None:
        """Where the scheduler has given the gang up, takes the next step of submitting it anew, and says so."""
        return None
