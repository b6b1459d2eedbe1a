"""Estimates for inputs that no benchmark runs, from measured runs and the rules by which the stages divide work."""

from collections.abc import Iterator, Sequence
from math import ceil

from benchmarks.bench import Run
from benchmarks.tables import table
from corpusmill.runtime.parts import shard_parts
from corpusmill.runtime.sharding import MIB, shard_size
from corpusmill.stages.partition.run import SHARDS_PER_BLOCK
from corpusmill.stages.shared.groups import ShardGroups
from corpusmill.text.lsh import rows_per_band
from corpusmill.text.minhash import PERMUTATIONS

Measured = Sequence[tuple[float, Run]]
"""A small and a large run, each with its bytes of text."""

_CLUSTERS = ((1e12, 256), (23e12, 7500))
_LANGUAGES = 100
# Hashes, matches, bands, buckets, members, matches, duplicates, duplicates by shard, and about eight rounds of links.
_SHUFFLES = 16
# ingest, signatures, language, survivors; then shard, quality, pii, toxicity, filtered, tokens.
_STEPS_PER_INGESTED_SHARD, _STEPS_PER_LANGUAGE_SHARD = 4, 6
# A band's key and document number, held twice, and its place in the sort.
_BYTES_PER_BAND = 48


def _worker_bytes(runs: Measured, shard_bytes: int) -> float:
    """On the line through the measured runs, whose shards were smaller."""
    (small, first), (large, second) = ((shard_size(int(size)), run.usage.peak_bytes) for size, run in runs)
    return second + (second - first) * (shard_bytes - large) / max(large - small, small)


def _estimate(runs: Measured, size: float, cores: int) -> dict[str, object]:
    measured_bytes, run = runs[-1]
    factor = size / measured_bytes
    cpu_seconds = factor * sum(stage["cpu_seconds"] for stage in run.report["stages"])
    documents = factor * run.report["documents"]["read"]
    shards = ceil(size / shard_size(int(size)))
    language_shards = shards + ceil(shards / SHARDS_PER_BLOCK) * _LANGUAGES
    groups = ShardGroups.of([int(documents / shards)] * shards).count
    written = sum(file.stat().st_size for file in (run.output / "work").rglob("*"))
    return {
        "documents, millions": round(documents / 1e6),
        "core-hours": round(cpu_seconds / 3600),
        "minutes, if the cores are busy half the time": round(2 * cpu_seconds / cores / 60),
        f"shards of {shard_size(int(size)) // MIB} MiB": shards,
        "a worker's memory, GB": _worker_bytes(runs, shard_size(int(size))) / 1e9,
        "Airflow tasks in a mapped stage": len(shard_parts([shard_size(int(size))] * shards, cores)),
        "Ray tasks": _STEPS_PER_INGESTED_SHARD * shards
        + _STEPS_PER_LANGUAGE_SHARD * language_shards
        + _SHUFFLES * groups,
        "files, and partitions, in each shuffle": groups,
        "shuffle files in all": _SHUFFLES * groups + shards,
        "range reads, millions": (_SHUFFLES * groups**2 + shards * _LANGUAGES) / 1e6,
        "a shuffle task's arrays, GB": documents
        / groups
        * (PERMUTATIONS // rows_per_band(0.8))
        * _BYTES_PER_BAND
        / 1e9,
        "work folder, TB": factor * written / 1e12,
    }


def sizing(runs: Measured) -> Iterator[str]:
    estimates = [_estimate(runs, size, cores) for size, cores in _CLUSTERS]
    header = ["estimate", *(f"{size / 1e12:g} TB on {cores:,} cores" for size, cores in _CLUSTERS)]
    yield table("Sizing", header, [[name, *(estimate[name] for estimate in estimates)] for name in estimates[0]])
