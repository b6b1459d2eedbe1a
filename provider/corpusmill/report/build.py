"""`report.json`, from the counts that the stages left in their manifests."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from corpusmill.recipe.models import Recipe
from corpusmill.store.events import Event

Report = dict[str, Any]

LISTED_ERROR_FILES = 20


@dataclass(frozen=True)
class ShardTally:
    language: str
    kept: int
    tokens: int | None
    kept_by_input: Sequence[tuple[int, int]]
    """The number and the count of each input that the shard has documents from."""
    tokens_by_input: Sequence[int]
    """In the same order."""
    pii: dict[str, int]
    toxicity_scored: bool
    names_searched: bool


def _seconds(jobs: Sequence[Event]) -> float:
    """The time in which at least one of the jobs was running."""
    ends = ((datetime.fromisoformat(job["time"]).timestamp(), job.get("seconds", 0)) for job in jobs)
    total = reached = 0.0
    for start, end in sorted((end - seconds, end) for end, seconds in ends):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return round(total, 2)


def stage_usage(stages: Sequence[str], job_endings: Sequence[Event]) -> list[Report]:
    """A stage is reused if none of this run's jobs computed anything for it."""
    usage = []
    for stage in stages:
        jobs = [event for event in job_endings if event["stage"] == stage]
        usage.append(
            {
                "name": stage,
                "seconds": _seconds(jobs),
                "cpu_seconds": round(sum(job["cpu_seconds"] for job in jobs), 2),
                "reused": all(job["reused"] for job in jobs),
                "peak_memory_bytes": max((job["peak_memory_bytes"] for job in jobs), default=0),
                **{name: sum(job.get(name, 0) for job in jobs) for name in ("pieces_computed", "pieces_reused")},
            }
        )
    return usage


def _removed(stages: Sequence[str], drops: Sequence[Report]) -> list[Report]:
    counts: Counter[tuple[str, str]] = Counter()
    for row in (row for result in drops for row in result["removed"]):
        counts[row["stage"], row["reason"]] += row["documents"]
    ordered = sorted(counts, key=lambda pair: (stages.index(pair[0]), -counts[pair], pair[1]))
    return [{"stage": stage, "reason": reason, "documents": counts[stage, reason]} for stage, reason in ordered]


def _languages(shards: Sequence[ShardTally]) -> list[Report]:
    rows: dict[str, Report] = {}
    for shard in (shard for shard in shards if shard.kept):
        judged = {"toxicity_scored": shard.toxicity_scored, "names_searched": shard.names_searched}
        row = rows.setdefault(shard.language, {"language": shard.language, "documents": 0, "tokens": None, **judged})
        row |= {check: row[check] and done for check, done in judged.items()}
        row["documents"] += shard.kept
        row["tokens"] = None if shard.tokens is None else (row["tokens"] or 0) + shard.tokens
    return sorted(rows.values(), key=lambda row: (-row["documents"], row["language"]))


def errors_by_file(rows: Iterable[Report]) -> list[Report]:
    """The files that have the most, from the rows of each part of them in order."""
    files: dict[str, Report] = {}
    for row in rows:
        first = row["first_position"]
        file = files.setdefault(row["file"], {"file": row["file"], "first_position": first, "reasons": Counter()})
        file["first_position"] = min(file["first_position"], first)
        file["reasons"][row["reason"]] += row["records"]
    worst = sorted(files.values(), key=lambda file: -file["reasons"].total())[:LISTED_ERROR_FILES]
    return [file | {"reasons": dict(file["reasons"].most_common())} for file in worst]


def _without_secrets(recipe: Recipe) -> Report:
    """A plain command can be given a key only as a variable. The result is still a recipe."""
    settings = recipe.to_dict()
    for container in settings["containers"].values():
        container |= {"env": dict.fromkeys(container["env"], "not shown"), "pod_template": {}}
    return settings


def funnel_of(
    recipe: Recipe,
    stages: Sequence[str],
    read: int,
    errors: Counter[str],
    drops: Sequence[Report],
    shards: Sequence[ShardTally],
) -> Report:
    """The counts of the whole run, or of one source."""
    removed = _removed(stages, drops)
    return {
        "documents": {
            "read": read,
            "kept": sum(shard.kept for shard in shards),
            "dropped": sum(row["documents"] for row in removed),
            "errors": errors.total(),
        },
        "tokens": sum(shard.tokens or 0 for shard in shards) if recipe.tokenize else None,
        "removed": removed,
        "errors": dict(errors.most_common()),
        **{key: sum(row[key] for row in drops) for key in ("duplicates_of_dropped", "duplicates_of_earlier")},
        "pii": dict(sum((Counter(shard.pii) for shard in shards), Counter())),
        "languages": _languages(shards),
    }


def build_report(
    recipe: Recipe,
    stages: Sequence[str],
    read_by_input: Sequence[int],
    errors: Counter[str],
    drops: Sequence[Report],
    shards: Sequence[ShardTally],
) -> Report:
    kept_by_input, tokens_by_input, inputs = Counter[int](), Counter[int](), []
    for shard in shards:
        kept_by_input.update(dict(shard.kept_by_input))
        tokens_by_input.update(dict(zip(dict(shard.kept_by_input), shard.tokens_by_input, strict=False)))
    for index, (location, read) in enumerate(zip(recipe.inputs, read_by_input, strict=True)):
        kept, tokens = kept_by_input[index], tokens_by_input[index] if recipe.tokenize else None
        rate = 1 - kept / read if read else 0
        inputs.append({"input": location, "read": read, "kept": kept, "tokens": tokens, "removal_rate": rate})
    funnel = funnel_of(recipe, stages, sum(read_by_input), errors, drops, shards)
    return funnel | {"inputs": inputs, "recipe": _without_secrets(recipe)}
