"""For the report: each signal's histogram, and how many documents other bounds would keep."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.recipe.added_signals import Added
from corpusmill.recipe.bounds import Bound
from corpusmill.recipe.filtering import Ranking, rankings_of, rules_for
from corpusmill.recipe.models import Recipe
from corpusmill.recipe.rules import Rule, Side
from corpusmill.recipe.signals import SECTION_OF_SIGNAL
from corpusmill.report.axes import Axis, axis_for, axis_over, limits_along, other_limits
from corpusmill.report.build import Report
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.runtime.sharding import even_ranges
from corpusmill.stages.shared.entries import Kept, LanguageShard
from corpusmill.stages.shared.verdicts import breaks
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder

_DOCUMENTS_PER_PIECE = 2_000_000
_MOST_PIECES = 256
_TRIALS = "(trials)"
"""Beside the signals' names, and unlike any."""
_SERIES = ("kept", "removed_by_this_alone", "removed_by_others")


@dataclass(frozen=True)
class Trial:
    """Another bound on one side of a signal. A limit of None lifts it."""

    signal: str
    side: Side
    limit: float | None


@dataclass(frozen=True)
class Judging:
    rules: list[Rule]
    tried: list[list[Rule]]
    """For each trial, the rules that would stand on its side of its signal."""
    rankings: list[Ranking]


def _count(table: pa.Table, language: str, judging: Judging, trials: Sequence[Trial], axes: Mapping[str, Axis]) -> Any:
    """A document's faults are the sides of signals that it is beyond, and being empty."""
    nobody = np.zeros(len(table), np.bool_)

    def beyond(rules: Sequence[Rule]) -> NDArray[np.bool_]:
        return np.asarray(np.any([nobody, *(breaks(rule, table, language) for rule in rules)], axis=0))

    by_side: dict[tuple[str, str], NDArray[np.bool_]] = defaultdict(lambda: nobody)
    for rule in judging.rules:
        by_side[rule.signal, rule.side] = by_side[rule.signal, rule.side] | beyond([rule])
    for ranking in judging.rankings:
        by_side[ranking.signal, "rank"] = np.asarray(pc.equal(table["reason"], ranking.reason).fill_null(False))
    faults = np.sum([table["is_empty"].to_numpy(), *by_side.values()], axis=0)
    kept = [
        np.sum((faults == by_side[trial.signal, trial.side]) & ~beyond(rules))
        for trial, rules in zip(trials, judging.tried, strict=True)
    ]
    counts = {_TRIALS: np.array(kept, np.int64)}
    for signal in (name for name in table.column_names if name in axes):
        own = by_side[signal, "min"].astype(np.int64) + by_side[signal, "max"] + by_side[signal, "rank"]
        series = np.where(faults == 0, 0, np.where(faults == own, 1, 2))
        values, edges = table[signal].to_numpy().astype(np.float64), axes[signal].edges
        bins = np.searchsorted(edges[1:], values, "left" if axes[signal].holds_upper_edge else "right")
        counts[signal] = np.bincount((series * len(edges) + bins)[~np.isnan(values)], minlength=3 * len(edges))
    return counts


@step(version=3)
def histograms(
    work: WorkFolder,
    key: str,
    files: list[tuple[File, str]],
    languages: dict[str, Judging],
    trials: list[Trial],
    axes: dict[str, Axis],
) -> dict[str, list[int]]:
    total: dict[str, Any] = {}
    for file, language in files:
        for name, counts in _count(work.load_table(file), language, languages[language], trials, axes).items():
            total[name] = total.get(name, 0) + counts
    return {name: counts.tolist() for name, counts in total.items()}


def _tried(recipe: Recipe, trial: Trial, language: str) -> list[Rule]:
    """As if the trial's limit were written into the recipe's `filter`."""
    bounds = recipe.filter or {}
    limit = False if trial.limit is None else trial.limit
    moved = {trial.signal: bounds.get(trial.signal, Bound()).model_copy(update={trial.side: limit})}
    rules = rules_for(recipe.model_copy(update={"filter": moved}), language)
    return [rule for rule in rules if (rule.signal, rule.side) == (trial.signal, trial.side)]


def _bounds(rules: Mapping[str, list[Rule]], documents: Counter[str]) -> dict[str, list[Report]]:
    """By signal. The limit that holds for the most documents comes first."""
    holders: dict[tuple[str, str, float, str], list[str]] = defaultdict(list)
    for language, _ in documents.most_common():
        for rule in (rule for rule in rules[language] if rule.holds_for(language)):
            holders[rule.signal, rule.side, rule.limit, rule.reason].append(language)
    bounds = defaultdict(list)
    by_documents = sorted(holders.items(), key=lambda held: -sum(map(documents.__getitem__, held[1])))
    for (signal, side, limit, reason), languages in by_documents:
        some = None if len(set(languages)) == len(documents) else list(dict.fromkeys(languages))
        bounds[signal].append({"side": side, "limit": limit, "reason": reason, "languages": some})
    return bounds


def _trials(bounds: Mapping[str, list[Report]], axes: Mapping[str, Axis]) -> list[Trial]:
    trials = []
    for signal, own in bounds.items():
        for side, limit in {bound["side"]: bound["limit"] for bound in reversed(own)}.items():
            is_ours = signal in SECTION_OF_SIGNAL
            others = other_limits(signal, limit) if is_ours else limits_along(axes[signal], signal, limit)
            trials += [Trial(signal, side, other) for other in (*others, None)]
    return trials


def build(job: Job, shards: Sequence[LanguageShard], filtered: Sequence[Kept], added: Sequence[Added]) -> list[Report]:
    if not shards:
        return []
    documents: Counter[str] = Counter()
    for shard in shards:
        documents[shard.language] += shard.documents
    rules = {language: rules_for(job.recipe, language) for language in documents}
    bounds = _bounds(rules, documents)
    axes = {signal: axis_for(signal, bounds.get(signal, [])) for signal in SECTION_OF_SIGNAL}
    for signal in (column.name for column in added if not column.is_label):
        seen = [end for entry in filtered for end in entry.ranges.get(signal, ())]
        axes[signal] = axis_over(signal, bounds.get(signal, []), seen)
    trials = _trials(bounds, axes)
    judging = {
        code: Judging(own, [_tried(job.recipe, one, code) for one in trials], rankings_of(job.recipe))
        for code, own in rules.items()
    }

    pieces = []
    for group in even_ranges(
        [shard.documents for shard in shards], max(_DOCUMENTS_PER_PIECE, documents.total() / _MOST_PIECES)
    ):
        files = [(filtered[index].signals, shards[index].language) for index in group]
        pieces.append(histograms(files, {language: judging[language] for _, language in files}, trials, axes))
    results = job.compute("histograms", pieces)
    total = {name: np.sum([result[name] for result in results], axis=0) for name in results[0]}
    # What a recipe adds is what its author came to see.
    order = sorted(axes, key=lambda signal: signal in SECTION_OF_SIGNAL)
    kept = list(zip(trials, total.pop(_TRIALS).tolist(), strict=True))
    return [
        {
            "signal": signal,
            "edges": axes[signal].edges,
            **dict(zip(_SERIES, counts.reshape(3, -1).tolist(), strict=True)),
            "bounds": bounds.get(signal, []),
            "other_bounds": [{"side": t.side, "limit": t.limit, "kept": n} for t, n in kept if t.signal == signal],
        }
        for signal, counts in ((signal, total[signal]) for signal in order if signal in total)
        if counts.any()
    ]
