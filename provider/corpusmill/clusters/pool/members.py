"""The clusters of a pool, as one run sees them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from corpusmill.clusters.http import UnreachableError
from corpusmill.clusters.kubernetes.annotations import Owner
from corpusmill.clusters.kubernetes.api import Kubernetes
from corpusmill.clusters.kubernetes.cluster import KubeRayCluster
from corpusmill.clusters.pool.policy import Candidate, Fit, Ranked, in_words, rank
from corpusmill.clusters.pool.survey import survey
from corpusmill.errors import ClusterError, CorpusmillError, UserError
from corpusmill.recipe.pool import Pool, PoolSettings

Connect = Callable[[str, str], Kubernetes]
"""From a connection's id and a namespace."""
T = TypeVar("T")


class Members:
    def __init__(self, name: str, settings: PoolSettings, pool: Pool, connect: Connect, owner: Owner) -> None:
        self._name, self._settings, self._pool, self._connect, self._owner = name, settings, pool, connect, owner
        self._apis: dict[str, Kubernetes] = {}
        self._handles: dict[tuple[object, ...], KubeRayCluster] = {}

    def _api(self, member: str) -> Kubernetes:
        if member not in self._pool or self._settings.team not in self._pool[member].teams:
            raise UserError(f"The run is on {member}, which the pool no longer lists for its team. Add it back.")
        if member not in self._apis:
            listed = self._pool[member]
            self._apis[member] = self._connect(listed.conn_id, listed.teams[self._settings.team].namespace)
        return self._apis[member]

    def cluster(self, member: str, data: Sequence[str] = (), *, hasty: bool = False) -> KubeRayCluster:
        if (key := (member, hasty, *data)) not in self._handles:
            api = self._api(member).hasty() if hasty else self._api(member)
            settings = self._settings.at(self._pool[member]).model_copy(update={"data": tuple(data)})
            self._handles[key] = KubeRayCluster(self._name, settings, api, self._owner)
        return self._handles[key]

    def _ask(self, members: Iterable[str], question: Callable[[str], T]) -> dict[str, T | CorpusmillError]:
        """All at once, so that those that are down cost their timeout once."""

        def caught(member: str) -> T | CorpusmillError:
            try:
                return question(member)
            except CorpusmillError as error:
                return error

        answers: dict[str, T | CorpusmillError] = {}
        with ThreadPoolExecutor(16) as threads:
            asked = {}
            for member in members:
                try:
                    self._api(member)  # In this thread, since Airflow is asked for the connection.
                    asked[member] = threads.submit(caught, member)
                except CorpusmillError as error:
                    answers[member] = error
        return answers | {member: answer.result() for member, answer in asked.items()}

    def ask_all(self, question: Callable[[KubeRayCluster], T]) -> dict[str, T | CorpusmillError]:
        """Wherever the team has a namespace."""
        members = [name for name, member in self._pool.items() if self._settings.team in member.teams]
        return self._ask(members, lambda member: question(self.cluster(member, hasty=True)))

    def choose(self, data: Sequence[str], starved: Collection[str] = (), but: Collection[str] = ()) -> list[Ranked]:
        """The best first. Raises if none could ever take the run."""
        known = {
            name: Candidate(name, cost=member.cost, near=member.near, refusal=self._settings.why_not(member))
            for name, member in self._pool.items()
            if name not in but
        }

        def look_at(member: str) -> Candidate:
            self.cluster(member, hasty=True).check_access()
            return survey(self._api(member).hasty(), self._name, self._settings.at(self._pool[member]), known[member])

        found = self._ask([name for name in known if not known[name].refusal], look_at)
        known |= {
            name: one if isinstance(one, Candidate) else replace(known[name], refusal=f"of this: {one}")
            for name, one in found.items()
        }
        ranked = rank(list(known.values()), data, starved)
        if not ranked or ranked[0].fit is Fit.NEVER:
            may_come_back = any(isinstance(one, UnreachableError) for one in found.values())
            message = "\n".join([f"No cluster of the pool {self._settings.pool} can take this run.", *in_words(ranked)])
            raise (ClusterError if may_come_back else UserError)(message)
        return ranked
