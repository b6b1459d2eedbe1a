"""Where the marks of the page's charts go."""

import math
import re
from bisect import bisect
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from corpusmill.recipe.signals import is_count
from corpusmill.report.wording import number, short_number

LEFT, RIGHT, TOP, BOTTOM = 30, 322, 18, 112
SERIES = {"kept": "kept", "removed_by_this_alone": "removed by this signal alone", "removed_by_others": "by others"}
_FEWEST_BINS = 8
_STAGE_LABELS = {"ingest": "Not documents", "exact_dedup": "Exact duplicates", "fuzzy_dedup": "Near duplicates"}
_STAGE_LABELS |= {"language": "Other languages", "filter": "Filtered out", "split": "Taken down"}
_STAGE_LABELS |= {
    "semantic_dedup": "Paraphrases",
    "image_dedup": "Copies of pictures",
    "video_dedup": "Copies of clips",
}
_EARLY_LABELS = {"blocked": "Blocked", "emptied": "Emptied by edits", "where": "Left out by where"}


@dataclass(frozen=True)
class Bar:
    x: float
    width: float
    parts: list[tuple[str, float, float]]
    """Each series, with its top and its height."""
    title: str


@dataclass(frozen=True)
class Histogram:
    bars: list[Bar]
    limits: list[tuple[float, str]]
    """Only the commonest on each side has a label."""
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def funnel(report: Mapping[str, Any]) -> list[tuple[str, int, int]]:
    """Each step between read and kept: what it removes, how many, and how many are left."""
    removed = Counter({"Unreadable": report["documents"]["errors"]})
    for row in report["removed"]:
        early = _EARLY_LABELS.get(row["reason"].partition("_")[0]) if row["stage"] == "ingest" else None
        removed[early or _STAGE_LABELS.get(row["stage"], row["stage"])] += row["documents"]
    left = report["documents"]["read"]
    return [(label, count, left := left - count) for label, count in removed.items() if count]


def _span(signal: Mapping[str, Any], index: int) -> str:
    start, *end = signal["edges"][index : index + 2]
    if not end:
        return f"{number(start)} and more"
    last = end[0] - is_count(signal["signal"])
    return number(start) if last == start else f"{number(start)} to {number(last)}"


def _cut(signal: Mapping[str, Any], bound: Mapping[str, Any]) -> float:
    """Between the values that pass and those that do not."""
    if not is_count(signal["signal"]):
        return float(bound["limit"])
    return float(math.ceil(bound["limit"]) if bound["side"] == "min" else math.floor(bound["limit"]) + 1)


def _place(value: float, ends: list[float]) -> float:
    """In bins from the left. Airflow's API server draws these too, and may lack NumPy."""
    value = min(max(value, ends[0]), ends[-1])
    index = min(bisect(ends, value), len(ends) - 1) - 1
    return index + (value - ends[index]) / (ends[index + 1] - ends[index])


def histogram(signal: Mapping[str, Any]) -> Histogram:
    """Heights are logarithmic, since limits lie in the tails. A bar's parts are in proportion."""
    edges, counted = signal["edges"], is_count(signal["signal"])
    totals = list(map(sum, zip(*(signal[name] for name in SERIES), strict=True)))
    ends = [*edges, 2 * edges[-1] - edges[-2]]
    places = [_place(_cut(signal, bound), ends) for bound in signal["bounds"]]
    needed = max(
        *(index + 2 for index, total in enumerate(totals) if total), *(int(place) + 2 for place in places), _FEWEST_BINS
    )
    bins = min(needed, len(edges)) if counted else len(edges)
    width, decades = (RIGHT - LEFT) / bins, math.ceil(math.log10(max(*totals, 10)))

    def height(count: int) -> float:
        return (BOTTOM - TOP) * (math.log10(count) + 0.35) / (decades + 0.35)

    bars = []
    for index, total in ((index, total) for index, total in enumerate(totals[:bins]) if total):
        own = {name: signal[name][index] for name in SERIES if signal[name][index]}
        y = float(BOTTOM)
        sizes = {name: height(total) * count / total for name, count in own.items()}
        parts = [(name, y := y - size, size) for name, size in sizes.items()]
        title = f"{_span(signal, index)}: " + ", ".join(f"{count:,} {SERIES[name]}" for name, count in own.items())
        bars.append(Bar(LEFT + index * width + 0.5, width - 1, parts, title))

    commonest = {bound["side"]: bound for bound in reversed(signal["bounds"])}
    limits = [
        (LEFT + place * width, f"{bound['side']} {number(bound['limit'])}" * (bound is commonest[bound["side"]]))
        for place, bound in zip(places, signal["bounds"], strict=True)
    ]
    every = math.ceil(bins / 8) if counted else bins // 4
    x_ticks = [(LEFT + index * width, short_number(round(ends[index], 12))) for index in range(0, bins + 1, every)]
    powers = range(0, decades + 1, math.ceil(decades / 5))
    return Histogram(bars, limits, x_ticks, [(BOTTOM - height(10**p), short_number(10**p)) for p in powers])


def differences(text: str, other: str | None) -> list[tuple[str, bool]]:
    """The text in runs, each with whether the other lacks it."""
    words, others = (re.findall(r"\w{1,12}|\s+|.", one, re.DOTALL) for one in (text, other or text))
    runs = SequenceMatcher(None, words, others, autojunk=False).get_opcodes()
    # Where the two were cut off at different places, their ends differ although the texts do not.
    return [
        ("".join(words[start:stop]), kind != "equal" and not (text.endswith("…") and stop >= len(words) - 1))
        for kind, start, stop, *_ in runs
    ]
