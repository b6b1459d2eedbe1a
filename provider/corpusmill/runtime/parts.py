"""How shards are grouped into mapped tasks. Only this follows the cluster's size, and it changes no result."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from corpusmill.runtime.sharding import MIB, even_ranges

Part = dict[str, Any]
"""`label` for the UI, and the shards from `start` to `stop`."""

# A Ray job costs seconds on every core, so a task gets at least this much for each.
_BYTES_PER_CPU = 32 * MIB
_USUAL_MOST = 64
_NAMED_LANGUAGES = 3


def _task_size(sizes: Sequence[int], cpus: int, total: int) -> float:
    """`total` counts the other sources too, since Airflow maps a task 1,024 times at most."""
    return max(cpus * max([_BYTES_PER_CPU, *sizes]), max(total, sum(sizes)) / _USUAL_MOST)


def _part(label: str, shards: range) -> Part:
    return {"label": label, "start": shards.start, "stop": shards.stop}


def shard_parts(sizes: Sequence[int], cpus: int, total: int = 0) -> list[Part]:
    ranges = even_ranges(sizes, _task_size(sizes, cpus, total))
    return [_part(f"shards {index}/{len(ranges)}", shards) for index, shards in enumerate(ranges, 1)]


def language_parts(languages: Sequence[str], sizes: Sequence[int], cpus: int, total: int = 0) -> list[Part]:
    """For shards sorted by their language's size: a large language becomes several parts, and small ones share one."""
    target = _task_size(sizes, cpus, total)
    parts: list[Part] = []
    start = 0
    for language, shards in groupby(languages):
        own = sizes[start : start + len(list(shards))]
        if start and sum(own) < min(target / 2, sum(sizes) / 3):
            break
        ranges = even_ranges(own, target)
        for index, within in enumerate(ranges, 1):
            label = f"{language} {index}/{len(ranges)}" if len(ranges) > 1 else language
            parts.append(_part(label, range(start + within.start, start + within.stop)))
        start += len(own)
    for within in even_ranges(sizes[start:], target):
        shared = range(start + within.start, start + within.stop)
        names = list(dict.fromkeys(languages[shared.start : shared.stop]))
        more = f" +{len(names) - _NAMED_LANGUAGES}" if len(names) > _NAMED_LANGUAGES else ""
        parts.append(_part(", ".join(names[:_NAMED_LANGUAGES]) + more, shared))
    return parts


def parts_of(shards: Sequence[dict[str, Any]], cpus: int) -> list[Part]:
    """Of a manifest's entries. No task spans two sources, and its label starts with its source's name."""
    parts: list[Part] = []
    total = sum(shard["size"] for shard in shards)
    for source, entries in groupby(shards, lambda shard: shard["source_name"]):
        own, start = list(entries), parts[-1]["stop"] if parts else 0
        sizes, languages = [shard["size"] for shard in own], [shard["language"] for shard in own if "language" in shard]
        for part in language_parts(languages, sizes, cpus, total) if languages else shard_parts(sizes, cpus, total):
            label = f"{source}: {part['label']}" if source else part["label"]
            parts.append(_part(label, range(start + part["start"], start + part["stop"])))
    # Airflow would skip an empty map, and `publish` with it.
    return parts or [_part("no documents", range(0))]
