"""The parts of a report that travel to Airflow. They hold no document's text, and do not grow with the corpus."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from corpusmill.report.not_read import not_read
from corpusmill.report.notices import notices

_LISTED = 40
_LISTED_FILES = 10
_LISTED_SIGNALS = 200
_LONGEST_NAME = 200
_LONGEST_RECIPE = 20_000
_COUNTS = (
    "files",
    "read",
    "errors",
    "documents",
    "languages",
    "scored",
    "labelled",
    "embedded",
    "cut",
    "kept",
    "dropped",
    "tokens",
)


def sections(report: Mapping[str, Any], name: str) -> list[Any]:
    """The recipe's section, or that of each source, wherever it is on."""
    recipe = report["recipe"]
    return [own[name] for own in (recipe.get("sources") or {"": recipe}).values() if own.get(name)]


def unjudged(report: Mapping[str, Any]) -> dict[str, int]:
    """For each check that the recipe asks for, the kept documents whose language it has no model for."""
    counts: Counter[str] = Counter()
    for counted in report.get("sources") or [report]:
        recipe = report["recipe"]["sources"][counted["name"]] if "name" in counted else report["recipe"]
        asked = {"toxicity_scored": recipe["toxicity"], "names_searched": recipe["pii"] and recipe["pii"]["names"]}
        for check in (check for check in asked if asked[check]):
            counts[check] += sum(row["documents"] for row in counted["languages"] if not row[check])
    return dict(counts)


def summarize(report: Mapping[str, Any]) -> dict[str, Any]:
    kept = ("documents", "tokens", "removed", "errors", "pii", "stages", "date", "duplicates_of_earlier", "formats")
    return {key: report[key] for key in kept} | {
        "bytes": report["bytes"],
        "repeated": report.get("repeated"),
        "labelled": [row | {"labels": sum(row["labels"].values())} for row in report.get("labelled", [])[:_LISTED]],
        "notices": list(notices(report)),
        "sources": [{key: row[key] for key in ("name", "documents", "tokens")} for row in report.get("sources", ())],
        "mix": report.get("mix") and {split: report["mix"][split] for split in ("train", "validation")},
        "not_read": list(not_read(report)),
        "in_other_languages": unjudged(report),
        "languages": report["languages"][:_LISTED],
        "missing_inputs": report["missing_inputs"][:3],
        "language_count": len(report["languages"]),
        "passed_over": report["passed_over"]["count"],
        "damaged": {**report["damaged"], "files": report["damaged"]["files"][:3]},
    }


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {_shortened(key): _shortened(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_shortened, value))
    return f"{value[:40]}…{value[-140:]}" if isinstance(value, str) and len(value) > _LONGEST_NAME else value


def without_variables(settings: Any) -> Any:
    """Users type secrets into these, although they are asked not to."""
    if isinstance(settings, dict):
        hidden = {key: "not shown" for key in ("env", "pod_template") if settings.get(key)}
        return {key: without_variables(inner) for key, inner in settings.items()} | hidden
    return list(map(without_variables, settings)) if isinstance(settings, list) else settings


def _first_files(listing: Mapping[str, Any]) -> dict[str, Any]:
    return {"count": listing["count"], "reasons": dict(list(listing["reasons"].items())[:_LISTED_FILES])}


def _without_long_sections(recipe: Mapping[str, Any]) -> dict[str, Any]:
    long = "input", "where", "filter", "dedup", "block", "decontaminate", "stages", "cluster"
    shortened = {key: "see report.html" if key in long else value for key, value in recipe.items()}
    if sources := recipe.get("sources"):
        shortened["sources"] = {name: _without_long_sections(own) for name, own in sources.items()}
    return shortened


def for_the_tab(report: Mapping[str, Any]) -> dict[str, Any]:
    """In the shape of the report, so that one page shows both."""
    recipe = without_variables(report["recipe"])
    if len(json.dumps(recipe)) > _LONGEST_RECIPE:
        recipe = _without_long_sections(recipe)
    listed = {
        "inputs": report["inputs"][:_LISTED],
        "benchmarks": report.get("benchmarks", [])[:_LISTED],
        "signals": [one for one in report["signals"] if one["bounds"] or "source_name" not in one][:_LISTED_SIGNALS],
        "input_count": len(report["inputs"]),
        "missing_inputs": report["missing_inputs"][:_LISTED_FILES],
        "against": report["against"][-_LISTED_FILES:],
        "passed_over": _first_files(report["passed_over"]),
        "without_documents": _first_files(report["without_documents"]),
        "damaged": {"count": report["damaged"]["count"], "files": report["damaged"]["files"][:_LISTED_FILES]},
        **{key: report[key] for key in ("errors_by_file", "largest_clusters")},
    }
    return {**report, **_shortened(listed), "recipe": recipe}


def outcome(results: Sequence[Mapping[str, Any]]) -> str:
    """What the jobs of one stage did, such as `1,200 kept, 34 dropped`."""
    totals = {name: sum(r[name] for r in results) for name in _COUNTS if isinstance(results[0].get(name), int)}
    counts = ", ".join(f"{n:,} {name[:-1] if n == 1 and name[-1] == 's' else name}" for name, n in totals.items())
    return " ".join(filter(None, [counts, "(reused)" if all(result["reused"] for result in results) else ""]))
