"""Connected components of a graph that no single process holds.

Edges are stored with both of their ends' groups. In each round, every group joins what it sees, and links each node to
the lowest that it can reach. That keeps the components, roughly halves every path, and ends in stars.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.runtime.shuffle import Partition, PartitionedFile, Shuffle, read_segments
from corpusmill.stages.shared.duplicates import write_pairs
from corpusmill.stages.shared.groups import Numbers, ShardGroups, numbers
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Links:
    edges: PartitionedFile
    were_stars: bool


def write_stars(work: WorkFolder, key: str, nodes: Numbers, lowest: Numbers, groups: ShardGroups) -> PartitionedFile:
    """Stores an edge from each node to the lowest of its component, as far as one task has seen it."""
    return write_pairs(work, key, pa.table({"document": nodes, "twin": lowest}).filter(nodes != lowest), groups)


def read_edges(work: WorkFolder, edges: Partition) -> tuple[Numbers, Numbers]:
    """The distinct ones, each from its higher node to its lower."""
    table = read_segments(work, edges).group_by(["document", "twin"], use_threads=False).aggregate([])
    return numbers(table, "document"), numbers(table, "twin")


@step(version=2)
def fuzzy_links(work: WorkFolder, key: str, groups: ShardGroups, group: int, edges: Partition) -> Links:
    from corpusmill.text.lsh import components

    higher, lower = read_edges(work, edges)
    own = higher[groups.holding(higher) == group]
    were_stars = len(np.unique(own)) == len(own) and not np.isin(own, lower).any()
    return Links(write_stars(work, key, *components(higher, lower), groups), were_stars)


def connect(job: Job, groups: ShardGroups, edges: Shuffle) -> Shuffle:
    """Edges in which every node points straight at the lowest of its component."""
    while True:
        every = enumerate(range(-groups.earlier, groups.count))
        results = job.compute("links", [fuzzy_links(groups, group, edges.partition(p)) for p, group in every])
        if all(result.were_stars for result in results):
            return edges
        edges = Shuffle([result.edges for result in results])
