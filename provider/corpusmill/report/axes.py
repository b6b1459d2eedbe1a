"""A signal's bins, and the limits that are worth trying beside the recipe's."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from corpusmill.recipe.signals import is_count

_BINS = 40
_COUNT_EDGES = [0, 1, 2, 3, 4, 5, 7, *(step * 10**power for power in range(5) for step in (10, 15, 20, 30, 50, 70))]
_FARTHEST = 1e100
_TOPS = (0.04, 0.1, 0.2, 0.4, 1, 2, 4, 10, 20)


@dataclass(frozen=True)
class Axis:
    edges: list[float]
    """Where each bin starts. The last has no end."""
    holds_upper_edge: bool
    """So that a value on a limit is in a bin on the side that passes."""


def _is_share(signal: str) -> bool:
    return signal.endswith(("_fraction", "_score"))


def axis_for(signal: str, bounds: Sequence[Mapping[str, Any]]) -> Axis:
    if is_count(signal):
        return Axis(list(_COUNT_EDGES), False)
    top: float = 20 if signal == "mean_word_length" else 1
    only_ceilings = bool(bounds) and all(bound["side"] == "max" for bound in bounds)
    if only_ceilings and top == 1:
        # A limit of 0.01 would be lost on an axis that runs to 1.
        wanted = min(3 * max(bound["limit"] for bound in bounds), 1 if _is_share(signal) else _TOPS[-1])
        top = next(top for top in _TOPS if top >= wanted)
    return Axis([round(top * index / _BINS, 6) for index in range(_BINS)], only_ceilings)


def axis_over(signal: str, bounds: Sequence[Mapping[str, Any]], seen: Sequence[float]) -> Axis:
    """For a signal whose scale only its values show. The first bin also holds all that is below it."""
    if is_count(signal):
        return axis_for(signal, bounds)
    points = [*seen, *(bound["limit"] for bound in bounds)] or [0]
    low, high = max(min(points), -_FARTHEST), min(max(points), _FARTHEST)
    if low >= 0 and 0.2 < high <= 1:
        low, high = 0, 1
    # In four parts, each of a round size, so that the ticks are round.
    span = max(high - low, abs(high) / 100) or 1
    sizes = (factor * 10.0 ** math.floor(math.log10(span / 4)) for factor in (1, 2, 2.5, 5, 10, 20, 50))
    size = next(size for size in sizes if (math.floor(low / size) + 4) * size >= high)
    edges = [float(f"{(10 * math.floor(low / size) + index) * size / 10:.10g}") for index in range(_BINS)]
    return Axis(edges, bool(bounds) and all(bound["side"] == "max" for bound in bounds))


def limits_along(axis: Axis, signal: str, limit: float) -> list[float]:
    if is_count(signal) or (axis.edges[0] == 0 and axis.edges[-1] < 1):
        return other_limits(signal, limit)
    width = axis.edges[1] - axis.edges[0]
    return [float(f"{round(limit + bins * width, 12):.6g}") for bins in (-8, -4, 4, 8)]


def other_limits(signal: str, limit: float) -> list[float]:
    limits: list[float]
    if is_count(signal):
        limits = [round(limit * factor) for factor in (0.5, 0.8, 1.5, 2)] if limit > 2 else [0, 1, 2, 3, 5]
    elif _is_share(signal) and 0.3 < limit <= 1:
        limits = [round(limit + move, 2) for move in (-0.2, -0.1, 0.1, 0.2) if limit + move <= 1]
    else:
        limits = [float(f"{limit * factor:.2g}") for factor in (0.5, 0.75, 1.5, 2)] if limit else [0.01, 0.1]
    return sorted(set(limits) - {limit})
