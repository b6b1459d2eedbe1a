"""The handle of a cluster that is on one member of a pool, and never on two.

A place is noted before its RayCluster is created, and is given up only when that is known to be gone.
"""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from corpusmill.clusters.base import Cluster, ClusterGoneError, DeadlineError, RefusedError
from corpusmill.clusters.jobs_api import JobsClient
from corpusmill.clusters.kubernetes.annotations import READY_AT, annotations_of, users_of
from corpusmill.clusters.kubernetes.api import Object
from corpusmill.clusters.kubernetes.cluster import KubeRayCluster
from corpusmill.clusters.kubernetes.deadlines import starving_seconds
from corpusmill.clusters.pool.ledger import Ledger, Placement
from corpusmill.clusters.pool.members import Members
from corpusmill.clusters.pool.policy import Fit, Ranked, in_words
from corpusmill.errors import CorpusmillError, UserError
from corpusmill.recipe.pool import PoolSettings

# The ledger has no lock. Of tasks that note a place at the same moment, each waits, and all follow the last.
_SECONDS_TO_AGREE = 2
# So long after a place was noted, its RayCluster may still be on its way.
_SECONDS_TO_CREATE = 120
_SECONDS_BETWEEN_LOOKS = 30

_log = logging.getLogger(__name__)


class PoolCluster(Cluster):
    def __init__(
        self,
        name: str,
        settings: PoolSettings,
        members: Members,
        ledger: Ledger,
        secrets: Callable[[], Mapping[str, str] | None] = lambda: None,
    ) -> None:
        """`secrets` are those of `acquire`, for a move."""
        super().__init__(name, None, settings.python)
        self._settings, self._members, self._ledger, self._secrets = settings, members, ledger, secrets
        self._next_look = 0.0

    def _at(self, placement: Placement) -> KubeRayCluster:
        return self._members.cluster(placement.member, placement.data)

    def _note(self, placement: Placement, instead_of: Placement | None) -> Placement:
        if self._ledger.read(self.name) in (None, instead_of):
            self._ledger.write(self.name, placement)
        time.sleep(_SECONDS_TO_AGREE)
        return self._placement()

    def _placement(self) -> Placement:
        if (placement := self._ledger.read(self.name)) is None:
            raise ClusterGoneError(f"{self.name} is on no cluster of the pool {self._settings.pool}")
        return placement

    def _settled(self, placement: Placement) -> Placement:
        """Finishes a move, whichever process began it."""
        if placement.leaving is None:
            return placement
        left = self._members.cluster(placement.leaving)
        left.delete()
        left.wait_until_gone()
        if self._placement() == placement:  # Not if the run was torn down meanwhile.
            for user in placement.users:
                self._at(placement).acquire(user, self._secrets())
            self._ledger.write(self.name, replace(placement, leaving=None, users=[], time=time.time()))
        return self._placement()

    def holder(self) -> KubeRayCluster:
        return self._at(self._settled(self._placement()))

    def _holders(self) -> list[str]:
        return [name for name, found in self._members.ask_all(KubeRayCluster.found).items() if isinstance(found, dict)]

    def _place(self, instead_of: Placement | None) -> Placement:
        data = list(self._settings.data or (instead_of.data if instead_of else ()))
        # In case that somebody has deleted the note.
        if not (holders := self._holders()):
            ranked = self._members.choose(data)
            for line in in_words(ranked):
                _log.info("%s", line)
            holders = [ranked[0].name]
        noted = self._note(Placement(holders[0], time.time(), time.time(), data), instead_of)
        # A slow write may have replaced a note that another task had acted on.
        if not noted.leaving and (holders := self._holders()) and noted.member not in holders:
            self._ledger.write(self.name, noted := replace(noted, member=holders[0]))
        return noted

    def acquire(self, user: str, secrets: Mapping[str, str] | None = None) -> None:
        placement = self._ledger.read(self.name)
        age = time.time() - placement.time if placement else 0
        if placement is None or (
            age > _SECONDS_TO_CREATE and not placement.leaving and not self._at(placement).found()
        ):
            placement = self._place(placement)
        elif age < _SECONDS_TO_AGREE:
            time.sleep(_SECONDS_TO_AGREE)
            placement = self._placement()
        holder = self._at(placement := self._settled(placement))
        holder.acquire(user, secrets)
        if (now := self._ledger.read(self.name)) and now.member != placement.member:
            holder.delete()
            self.acquire(user, secrets)

    def release(self, user: str) -> None:
        if placement := self._ledger.read(self.name):
            holder = self._at(placement := self._settled(placement))
            was_there = holder.found()
            holder.release(user)
            if was_there and not holder.found() and self._ledger.read(self.name) == placement:
                self._ledger.write(self.name, None)

    def delete(self) -> None:
        """Everywhere. Only a cluster that may hold the run has to answer."""
        placement = self._ledger.read(self.name)
        if placement and placement.leaving:
            self._ledger.write(self.name, replace(placement, users=[]))
        done = [member for member, error in self._members.ask_all(KubeRayCluster.delete).items() if error is None]
        if placement:
            for member in filter(None, (placement.member, placement.leaving)):
                if member not in done:
                    self._members.cluster(member).delete()
            self._ledger.write(self.name, None)

    def _move(self, placement: Placement, cluster: Object, ranked: list[Ranked], why: str, **noted: Any) -> Placement:
        for line in (f"{placement.member}: {why}", *in_words(ranked)):
            _log.info("%s", line)
        moved = replace(placement, member=ranked[0].name, leaving=placement.member, users=users_of(cluster), **noted)
        return self._settled(self._note(moved, placement))

    def _move_if_refused(self, placement: Placement, refusal: RefusedError) -> Placement:
        """Raises the refusal if there is nowhere else to go."""
        cluster, refused = self._at(placement).found(), [*placement.refused, placement.member]
        if cluster is None or READY_AT in annotations_of(cluster):
            raise refusal
        try:
            ranked = self._members.choose(placement.data, placement.starved, but=refused)
        except UserError:
            raise refusal from None
        return self._move(placement, cluster, ranked, f"withdrawn. {refusal}", refused=refused)

    def _move_if_starved(self, placement: Placement) -> Placement:
        cluster = self._at(placement).found()
        if cluster is None or not starving_seconds(cluster):
            return placement
        # Each RayCluster keeps only its own time.
        if placement.starved and time.time() - placement.first_time > self._settings.queue_timeout:
            raise DeadlineError(
                f"{self.name} is still queued after its queue_timeout of {self._settings.queue_timeout:g} s"
            )
        patience = min(self._settings.move_after, self._settings.queue_timeout / 2)
        if starving_seconds(cluster) < patience or time.monotonic() < self._next_look:
            return placement
        self._next_look = time.monotonic() + min(_SECONDS_BETWEEN_LOOKS, patience)
        try:
            ranked = self._members.choose(placement.data, placement.starved, but=[*placement.refused, placement.member])
        except CorpusmillError:
            return placement
        # At the end of another queue it would only lose its turn in this one, which may have come meanwhile.
        if ranked[0].fit is not Fit.NOW or not starving_seconds(cluster := self._at(placement).found() or cluster):
            return placement
        why = f"withdrawn after {starving_seconds(cluster):.0f} s in its queue"
        return self._move(placement, cluster, ranked, why, starved=sorted({*placement.starved, placement.member}))

    def waiting_for(self) -> str | None:
        placement = self._settled(self._placement())
        try:
            reason = self._at(placement).waiting_for()
        except ClusterGoneError:
            if self._placement() == placement:
                raise
            return "queued. It is moving to another cluster"
        except RefusedError as refusal:
            moved = self._move_if_refused(placement, refusal)
            return f"queued. It has moved from {placement.member} to {moved.member}. {refusal}"
        if reason and (moved := self._move_if_starved(placement)) != placement:
            return f"queued. It has moved from {placement.member} to {moved.member}"
        return reason and f"{reason} (on {placement.member})"

    def holding_jobs_up(self) -> str | None:
        return self.waiting_for()

    def jobs(self) -> JobsClient:
        return self.holder().jobs()

    def dashboard(self) -> str:
        return self.holder().dashboard()

    def caching(self) -> tuple[bool, str]:
        placement = self._placement()
        try:
            return self._at(placement).caching()
        except ClusterGoneError:
            if self._placement() == placement and not placement.leaving:
                raise
            return False, "The run is moving to another cluster"

    def grow(self, input_bytes: int) -> str | None:
        return self.holder().grow(input_bytes)

    def times_to_start(self) -> dict[str, float]:
        placement = self._placement()
        times = self._at(placement).times_to_start()
        return times and times | {"queue_wait": times["queue_wait"] + placement.time - placement.first_time}
