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


def _task_size(sizes: Sequence[int], cpus: int) -> float:
    return max(cpus * max([_BYTES_PER_CPU, *sizes]), sum(sizes) / _USUAL_MOST)


def _part(label: str, shards: range) -> Part:
    return {"label": label, "start": shards.start, "stop": shards.stop}


def shard_parts(sizes: Sequence[int], cpus: int) -> list[Part]:
    ranges = even_ranges(sizes, _task_size(sizes, cpus))
    return [_part(f"shards {index}/{len(ranges)}", shards) for index, shards in enumerate(ranges, 1)]


def language_parts(languages: Sequence[str], sizes: Sequence[int], cpus: int) -> list[Part]:
    """For shards sorted by their language's size: a large language becomes several parts, and small ones share one."""
    if not sizes:
        return [_part("no documents", range(0))]  # Airflow would skip an empty map, and `publish` with it.
    target = _task_size(sizes, cpus)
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
