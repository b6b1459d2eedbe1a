"""Connected components of a graph that no single process holds.

Edges are stored with both of their ends' groups. In each round, every group joins what it sees and re-links each
node to the lowest that it can reach. That keeps the components, roughly halves every path, and ends in stars.
"""

import numpy as np
import pyarrow as pa

from corpusmill.stages.duplicates import Groups, Numbers, files_of, numbers, write_pairs
from corpusmill.stages.job import Job
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result, step
from corpusmill.store.shuffle import read_partition


def write_stars(work: Folder, key: str, nodes: Numbers, lowest: Numbers, groups: Groups) -> Result:
    """Store an edge from each node to the lowest of its component, as far as one task has seen it."""
    return write_pairs(work, key, pa.table({"document": nodes, "twin": lowest}).filter(nodes != lowest), groups)


def read_edges(work: Folder, files: list[str], group: int) -> tuple[Numbers, Numbers]:
    """Distinct edges with an end in the group, each from its higher node to its lower."""
    edges = read_partition(work, files, group).group_by(["document", "twin"], use_threads=False).aggregate([])
    return numbers(edges, "document"), numbers(edges, "twin")


@step(version=1)
def fuzzy_links(work: Folder, key: str, groups: Groups, group: int, edges: list[str]) -> Result:
    from corpusmill.text.lsh import components

    higher, lower = read_edges(work, edges, group)
    own = higher[groups.holding(higher) == group]
    were_stars = len(np.unique(own)) == len(own) and not np.isin(own, lower).any()
    return write_stars(work, key, *components(higher, lower), groups) | {"were_stars": were_stars}


def connect(job: Job, groups: Groups, edges: list[str]) -> list[str]:
    """Files of edges in which every node points straight at the lowest of its component."""
    while True:
        results = job.compute("links", [fuzzy_links(groups, group, edges) for group in range(groups.count)])
        if all(result["were_stars"] for result in results):
            return edges
        edges = files_of(results)
