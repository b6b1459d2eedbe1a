"""Estimates for inputs that no benchmark runs, from measured runs and the rules by which the stages divide work."""

from collections.abc import Iterator
from math import ceil

from benchmarks.large.through_s3 import LargeRun
from benchmarks.tables import table
from corpusmill.runtime.parts import shard_parts
from corpusmill.runtime.sharding import MIB, shard_size
from corpusmill.stages.partition.run import SHARDS_PER_BLOCK
from corpusmill.stages.shared.groups import ShardGroups
from corpusmill.text.lsh import rows_per_band
from corpusmill.text.minhash import PERMUTATIONS

_CLUSTERS = ((1e12, 256), (23e12, 7500))
_LANGUAGES = 100
# Hashes, matches, bands, buckets, members, matches, duplicates, duplicates by shard, and about eight rounds of links.
_SHUFFLES = 16
# ingest, signatures, language, survivors; then shard, quality, pii, toxicity, filtered, tokens.
_STEPS_PER_INGESTED_SHARD, _STEPS_PER_LANGUAGE_SHARD = 4, 6
# A band's key and document number, held twice, and its place in the sort.
_BYTES_PER_BAND = 48
# Assumed of a cloud's object store, for each core. The measured run's server is on the same machine.
_BYTES_PER_SECOND, _SECONDS_PER_REQUEST, _RANGE_READS_AT_ONCE = 50e6, 0.03, 16
# Besides its range reads: sizes, whole files and its marker.
_REQUESTS_PER_TASK = 10
# The other cores wait for the last tasks of each round.
_BUSY = 0.75


def _tasks(shards: int, documents: float) -> tuple[int, int]:
    """Ray's tasks, and the partitions of a shuffle."""
    language_shards = shards + ceil(shards / SHARDS_PER_BLOCK) * _LANGUAGES
    groups = ShardGroups.of([int(documents / shards)] * shards).count
    return _STEPS_PER_INGESTED_SHARD * shards + _STEPS_PER_LANGUAGE_SHARD * language_shards + _SHUFFLES * groups, groups


def _pieces(run: LargeRun) -> int:
    return sum(stage["pieces_computed"] for stage in run.report["stages"])


def _estimate(small: LargeRun, run: LargeRun, size: float, cores: int) -> dict[str, object]:
    factor, shard = size / run.text_bytes, shard_size(int(size))
    more_text = run.text_bytes - small.text_bytes
    documents, shards = factor * run.report["documents"]["read"], ceil(size / shard)
    tasks, groups = _tasks(shards, documents)
    # From the difference between the two runs, which leaves out what a job costs to start.
    more_tasks = tasks / max(_pieces(run) - _pieces(small), 1)
    drivers = more_tasks * (run.roles["driver"].cpu_seconds - small.roles["driver"].cpu_seconds)
    range_reads = _SHUFFLES * groups**2 + shards * _LANGUAGES
    computing = size * (run.roles["workers"].cpu_seconds - small.roles["workers"].cpu_seconds) / more_text
    transfers = factor * (run.traffic["read"] + run.traffic["written"]) / _BYTES_PER_SECOND
    requests = (tasks * _REQUESTS_PER_TASK + range_reads / _RANGE_READS_AT_ONCE) * _SECONDS_PER_REQUEST
    workers = (computing + transfers + requests) / cores / _BUSY
    bands = documents / groups * (PERMUTATIONS // rows_per_band(0.8))
    return {
        "documents, millions": round(documents / 1e6),
        "core-hours of computing": round(computing / 3600),
        "core-hours of waiting for object storage": round((transfers + requests) / 3600),
        "minutes of the workers": round(workers / 60),
        "minutes of the drivers": round(drivers / 60),
        "hours in all": (workers + drivers) / 3600,
        f"shards of {shard // MIB} MiB": shards,
        "Airflow tasks in a mapped stage": len(shard_parts([shard] * shards, cores)),
        "Ray tasks": tasks,
        "files, and partitions, in each shuffle": groups,
        "shuffle files in all": _SHUFFLES * groups + shards,
        "range reads, millions": range_reads / 1e6,
        "a shuffle task's arrays, GB": bands * _BYTES_PER_BAND / 1e9,
        "work folder, TB": factor * run.work_bytes / 1e12,
    }


def sizing(small: LargeRun, large: LargeRun) -> Iterator[str]:
    estimates = [_estimate(small, large, size, cores) for size, cores in _CLUSTERS]
    header = ["estimate", *(f"{size / 1e12:g} TB on {cores:,} cores" for size, cores in _CLUSTERS)]
    yield table("Sizing", header, [[name, *(estimate[name] for estimate in estimates)] for name in estimates[0]])
