"""Seeded jobs on simulated clusters: the real placement policy, beside two that look at nothing."""

import heapq
import random
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from benchmarks.bench import Bench
from benchmarks.tables import table
from corpusmill.clusters.pool.packing import Gang, Node, Pods, pack, total
from corpusmill.clusters.pool.policy import Candidate, Fit, Ranked, rank

_JOBS = 1000
_MOVE_AFTER_MINUTES = 15
# The name, which is also that of the data that is near; the cost of a core-hour; the nodes, and the cores of each.
_CLUSTERS = (("a", 1.0, 16, 64), ("b", 0.7, 24, 32), ("c", 1.3, 8, 64), ("d", 0.9, 16, 16))
_CORES = sum(nodes * cores for *_, nodes, cores in _CLUSTERS)


@dataclass(frozen=True)
class Job:
    arrival: float
    minutes: float
    gang: Gang
    data: str

    @property
    def core_minutes(self) -> float:
        return total(self.gang)["cpu"] * self.minutes


@dataclass
class _Cluster:
    name: str
    cost: float
    nodes: list[Node]
    queue: dict[int, Job] = field(default_factory=dict)

    def candidate(self, job: Job) -> Candidate:
        ahead = [other.gang for other in self.queue.values()]
        return Candidate(self.name, job.gang, self.cost, [self.name], self.nodes, ahead)

    def take(self, gang: Gang) -> list[float] | None:
        """The cores that it got on each node."""
        if (packed := pack(gang, self.nodes)) is None:
            return None
        before, self.nodes = self.nodes, packed
        return [old.free["cpu"] - new.free["cpu"] for old, new in zip(before, packed, strict=True)]

    def give_back(self, cores: Sequence[float]) -> None:
        self.nodes = [replace(n, free={"cpu": n.free["cpu"] + c}) for n, c in zip(self.nodes, cores, strict=True)]


@dataclass(frozen=True)
class Start:
    job: Job
    time: float
    cluster: str
    cost: float


Choose = Callable[[Sequence[Ranked]], Ranked]
"""Among the clusters that are large enough, in the policy's order."""


def seeded_jobs(count: int, load: float) -> list[Job]:
    """They ask for `load` of all cores, over the time in which they arrive."""
    chance, jobs = random.Random(0), []
    for _ in range(count):
        workers = Pods(chance.choice([1, 2, 4, 8, 16]), {"cpu": chance.choice([4, 8, 16, 24])})
        gang = [Pods(1, {"cpu": 2}), workers]
        jobs.append(Job(chance.random(), chance.lognormvariate(4, 0.8), gang, chance.choice(_CLUSTERS)[0]))
    span = sum(job.core_minutes for job in jobs) / (load * _CORES)
    return sorted((replace(job, arrival=job.arrival * span) for job in jobs), key=lambda job: job.arrival)


def simulate(jobs: Sequence[Job], choose: Choose, *, moves: bool) -> list[Start]:
    """In steps of a minute. Each cluster starts, oldest first, every waiting gang that fits."""
    clusters = {
        name: _Cluster(name, cost, [Node({"cpu": cores}, {"cpu": cores})] * nodes)
        for name, cost, nodes, cores in _CLUSTERS
    }
    running: list[tuple[float, str, list[float]]] = []
    starts: list[Start] = []
    since: dict[int, float] = {}
    now = 0

    def ranking(job: Job, but: str | None = None) -> list[Ranked]:
        ranked = rank([one.candidate(job) for one in clusters.values() if one.name != but], [job.data])
        return [option for option in ranked if option.fit <= Fit.LATER]

    while len(starts) < len(jobs):
        now, changed = now + 1, set()
        while running and running[0][0] <= now:
            _, name, cores = heapq.heappop(running)
            clusters[name].give_back(cores)
            changed.add(name)
        while (number := len(since)) < len(jobs) and jobs[number].arrival <= now:
            name = choose(ranking(jobs[number])).name
            clusters[name].queue[number], since[number] = jobs[number], now
            changed.add(name)
        for cluster in clusters.values():
            for number, job in list(cluster.queue.items()):
                if cluster.name in changed and (taken := cluster.take(job.gang)):
                    heapq.heappush(running, (now + job.minutes, cluster.name, taken))
                    starts.append(Start(cluster.queue.pop(number), now, cluster.name, cluster.cost))
        for cluster in clusters.values() if moves else ():
            for number, job in list(cluster.queue.items()):
                others = ranking(job, but=cluster.name) if now - since[number] >= _MOVE_AFTER_MINUTES else []
                target = clusters[others[0].name] if others and others[0].fit is Fit.NOW else None
                if target and (taken := target.take(job.gang)):
                    heapq.heappush(running, (now + job.minutes, target.name, taken))
                    starts.append(Start(cluster.queue.pop(number), now, target.name, target.cost))
    return starts


def _figures(starts: Sequence[Start]) -> list[object]:
    waits = [start.time - start.job.arrival for start in starts]
    used = sum(start.job.core_minutes for start in starts)
    end = max(start.time + start.job.minutes for start in starts)
    return [
        statistics.mean(waits),
        statistics.quantiles(waits, n=20)[-1],
        f"{used / (_CORES * end):.0%}",
        f"{statistics.mean(start.cluster == start.job.data for start in starts):.0%}",
        sum(start.job.core_minutes * start.cost for start in starts) / used,
    ]


def placement(bench: Bench) -> Iterator[str]:
    chance = random.Random(0)
    contenders: dict[str, tuple[Choose, bool]] = {
        "always the first cluster": (lambda ranked: min(ranked, key=lambda one: one.name), False),
        "random": (chance.choice, False),
        "the policy": (lambda ranked: ranked[0], False),
        "the policy, with moves": (lambda ranked: ranked[0], True),
    }
    count = max(round(_JOBS * bench.share), 2)
    rows = [
        [f"{load:.0%}", name, *_figures(simulate(seeded_jobs(count, load), choose, moves=moves))]
        for load in (0.5, 0.8)
        for name, (choose, moves) in contenders.items()
    ]
    header = ("load", "placement", "mean wait, minutes", "95th percentile", "utilization", "near its data", "mean cost")
    yield table("Placement, simulated", header, rows)
