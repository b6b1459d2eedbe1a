"""exact_dedup: of the documents whose texts have the same 128-bit hash, the first survives."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.stages import ingest
from corpusmill.stages import plan as planning
from corpusmill.stages.duplicates import (
    Groups,
    duplicates_table,
    files_of,
    first_own_document,
    numbers,
    with_earlier,
    write_pairs,
)
from corpusmill.stages.ingested_shards import NO_DIGEST
from corpusmill.stages.job import Job
from corpusmill.stages.plan import Plan
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result, fingerprint, step
from corpusmill.store.shuffle import read_partition, write_partitioned

_VERSION = 3


@step(_VERSION)
def exact_hashes(work: Folder, key: str, groups: Groups, group: int, shards: list[str]) -> Result:
    table = pa.concat_tables(groups.read(work, group, shards, ["id", "digest"]))
    table = table.filter(pc.not_equal(table["digest"], pa.scalar(NO_DIGEST, table["digest"].type)))
    halves = np.frombuffer(table["digest"].combine_chunks().buffers()[1] or b"", "<u8", 2 * len(table)).reshape(-1, 2)
    table = table.drop_columns("digest").append_column("high", pa.array(halves[:, 0]))
    table = table.append_column("low", pa.array(halves[:, 1]))
    write_partitioned(work, f"{key}.arrow", table, (halves[:, 0] % groups.count).astype(np.int64), groups.count)
    return {"file": f"{key}.arrow"}


@step(_VERSION)
def exact_matches(work: Folder, key: str, groups: Groups, partition: int, hashes: list[str], first_own: int) -> Result:
    table = read_partition(work, hashes, partition).sort_by([(by, "ascending") for by in ("high", "low", "document")])
    high, low, documents = (numbers(table, column) for column in ("high", "low", "document"))
    repeats = np.zeros(len(table), np.bool_)
    repeats[1:] = (high[1:] == high[:-1]) & (low[1:] == low[:-1])
    dropped = repeats & (documents >= first_own)
    firsts = np.maximum.accumulate(np.where(repeats, 0, np.arange(len(table))))[dropped]
    found = duplicates_table(documents[dropped], documents[firsts], table["id"].take(firsts), "exact_dedup")
    return write_pairs(work, key, found, groups)


def summary_key(job: Job, plan: Plan) -> str | None:
    """None if the stage is off."""
    if not (job.recipe.dedup and job.recipe.dedup.exact):
        return None
    return f"exact_dedup/{fingerprint(_VERSION, [piece.key for piece in ingest.pieces(plan)], plan.earlier)}"


def load(job: Job, plan: Plan) -> list[str]:
    """The files of duplicates, partitioned by group."""
    key = summary_key(job, plan)
    return list(job.summary("exact_dedup", key)["files"]) if key else []


def _find(job: Job, plan: Plan) -> Result:
    shards, first_own = with_earlier(plan, ingest.load(job, plan).shards), first_own_document(plan)
    groups, files = Groups.of(shards), [shard.file for shard in shards]
    every = range(groups.count)
    hashes = files_of(job.compute("hash groups", [exact_hashes(groups, g, files[groups.shards(g)]) for g in every]))
    matches = job.compute("partitions", [exact_matches(groups, partition, hashes, first_own) for partition in every])
    return {"files": files_of(matches), "dropped": sum(result["rows"] for result in matches)}


def run(job: Job) -> Result:
    plan = planning.load(job)
    key = summary_key(job, plan)
    return {"dropped": job.summarize(key, lambda: _find(job, plan))["dropped"]} if key else {}
