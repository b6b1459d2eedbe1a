"""What a run did not read, in sentences, for its last lines and the top of its report."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.filesize import decimal

from corpusmill.report.wording import percent

_NAMED = 3
_LONGEST_NAME = 200


def _count(number: int, total: int) -> str:
    return f"{number:,} of {total:,} files"


def _some(names: Sequence[str], count: int, reasons: Mapping[str, str]) -> str:
    def named(name: str) -> str:
        why = reasons.get(name, "").removeprefix(f"{name} ").rstrip(".")[:_LONGEST_NAME]
        # A line break in a name would pass for a line of ours.
        return name[-_LONGEST_NAME:].replace("\n", "\\n") + (f" ({why})" if why else "")

    more = count - len(shown := names[:_NAMED])
    return ", ".join(map(named, shown)) + (f" and {more:,} more" if more else "")


def not_read(report: Mapping[str, Any]) -> Iterator[str]:
    """Older reports lack `bytes` and `without_documents`."""
    passed_over, sizes = report["passed_over"], report.get("bytes", {})
    files = passed_over["count"] + sum(report.get("formats", {}).values())

    def share(kind: str) -> str:
        return f"{decimal(sizes[kind])}, {percent(sizes[kind], sum(sizes.values()))} of the input"

    if count := passed_over["count"]:
        reasons = passed_over.get("reasons", {})
        weight = f", with {share('passed_over')}" if sizes else ""
        yield f"Passed over {_count(count, files)}{weight}: {_some(list(reasons), count, reasons)}"
    if (barren := report.get("without_documents")) and barren["count"]:
        names = _some(list(barren["reasons"]), barren["count"], barren["reasons"])
        yield f"No document came from {_count(barren['count'], files)}: {names}"
    if count := report["damaged"]["count"]:
        names = _some(report["damaged"]["files"], count, {})
        yield f"Records after the damage are lost in {_count(count, files)}: {names}"
    if sizes.get("unreadable"):
        worst = [row["file"] for row in report["errors_by_file"][:_NAMED]]
        yield f"Unreadable records take {share('unreadable')}. The most are in {_some(worst, len(worst), {})}"
