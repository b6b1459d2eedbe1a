"""`report.json`, from the counts that the stages left in their markers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from corpusmill.recipe.graph import STAGES, stages_of
from corpusmill.recipe.models import Recipe
from corpusmill.store.events import Event

Report = dict[str, Any]

_SUMMARIZED_LANGUAGES = 40
# Languages are dropped after dedup, although they are identified beside it.
_FUNNEL_ORDER = [stage.name for stage in STAGES]


@dataclass(frozen=True)
class ShardTally:
    language: str
    kept: int
    tokens: int | None
    kept_by_input: Sequence[int]
    pii: dict[str, int]
    toxicity_scored: bool
    names_searched: bool


def stage_usage(recipe: Recipe, job_endings: Sequence[Event]) -> list[Report]:
    """A stage is reused if none of this run's jobs computed anything for it."""
    usage = []
    for stage in stages_of(recipe):
        jobs = [event for event in job_endings if event["stage"] == stage.name]
        usage.append(
            {
                "name": stage.name,
                "cpu_seconds": round(sum(job["cpu_seconds"] for job in jobs), 2),
                "reused": all(job["reused"] for job in jobs),
                "peak_memory_bytes": max((job["peak_memory_bytes"] for job in jobs), default=0),
                **{name: sum(job.get(name, 0) for job in jobs) for name in ("pieces_computed", "pieces_reused")},
            }
        )
    return usage


def _removed(drops: Sequence[Report]) -> list[Report]:
    counts: Counter[tuple[str, str]] = Counter()
    for row in (row for result in drops for row in result["removed"]):
        counts[row["stage"], row["reason"]] += row["documents"]
    ordered = sorted(counts, key=lambda pair: (_FUNNEL_ORDER.index(pair[0]), -counts[pair], pair[1]))
    return [{"stage": stage, "reason": reason, "documents": counts[stage, reason]} for stage, reason in ordered]


def _languages(shards: Sequence[ShardTally]) -> list[Report]:
    rows: dict[str, Report] = {}
    for shard in (shard for shard in shards if shard.kept):
        judged = {"toxicity_scored": shard.toxicity_scored, "names_searched": shard.names_searched}
        row = rows.setdefault(shard.language, {"language": shard.language, "documents": 0, "tokens": None, **judged})
        row["documents"] += shard.kept
        row["tokens"] = None if shard.tokens is None else (row["tokens"] or 0) + shard.tokens
    return sorted(rows.values(), key=lambda row: (-row["documents"], row["language"]))


def build_report(
    recipe: Recipe,
    read_by_input: Sequence[int],
    errors: Counter[str],
    drops: Sequence[Report],
    shards: Sequence[ShardTally],
) -> Report:
    removed = _removed(drops)
    inputs = []
    for index, (location, read) in enumerate(zip(recipe.input, read_by_input, strict=True)):
        kept = sum(sum(shard.kept_by_input[index : index + 1]) for shard in shards)
        inputs.append({"input": location, "read": read, "kept": kept, "removal_rate": 1 - kept / read if read else 0})
    return {
        "documents": {
            "read": sum(read_by_input),
            "kept": sum(shard.kept for shard in shards),
            "dropped": sum(row["documents"] for row in removed),
            "errors": errors.total(),
        },
        "tokens": sum(shard.tokens or 0 for shard in shards) if recipe.tokenize else None,
        "removed": removed,
        "errors": dict(errors.most_common()),
        **{key: sum(r.get(key, 0) for r in drops) for key in ("duplicates_of_dropped", "duplicates_of_earlier")},
        "pii": dict(sum((Counter(shard.pii) for shard in shards), Counter())),
        "languages": _languages(shards),
        "inputs": inputs,
        "recipe": recipe.to_dict(),
    }


def summarize(report: Report) -> Report:
    """The part that travels to Airflow, whose size does not follow the corpus."""
    kept = ("documents", "tokens", "removed", "errors", "pii", "stages", "date", "duplicates_of_earlier", "formats")
    recipe = report["recipe"]
    asked = {"toxicity_scored": recipe["toxicity"], "names_searched": recipe["pii"] and recipe["pii"]["names"]}
    return {key: report[key] for key in kept} | {
        "in_other_languages": {
            check: sum(row["documents"] for row in report["languages"] if not row[check])
            for check in asked
            if asked[check]
        },
        "languages": report["languages"][:_SUMMARIZED_LANGUAGES],
        "missing_inputs": report["missing_inputs"][:3],
        "language_count": len(report["languages"]),
        "passed_over": report["passed_over"]["count"],
        "damaged": {**report["damaged"], "files": report["damaged"]["files"][:3]},
    }
