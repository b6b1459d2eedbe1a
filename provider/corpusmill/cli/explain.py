"""`corpusmill explain`: one document's fate, in words."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Console

from corpusmill.errors import UserError
from corpusmill.recipe.added_signals import CONTAMINATION_LABELS, REPEATED_BYTES, REPEATED_FROM, SUBSTRING_DUPLICATE
from corpusmill.recipe.filtering import rules_for
from corpusmill.recipe.loading import parse_recipe
from corpusmill.recipe.models import Recipe
from corpusmill.recipe.rules import Rule
from corpusmill.recipe.signals import SECTION_OF_SIGNAL
from corpusmill.report.fates import MOST_ROWS, Fate, Row, added_columns, datasets_in, find, places_in_the_mix
from corpusmill.report.files import REPORT
from corpusmill.report.wording import beyond, general_meaning, number
from corpusmill.stages.graph import REASONS
from corpusmill.store.folder import Folder


def _printable(text: str) -> str:
    """An id could otherwise steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _rules(recipe: Recipe, row: Row) -> list[Rule]:
    language, ascii_letters = row["language"], row.get("ascii_letter_fraction", 1)
    return [rule for rule in rules_for(recipe, language) if rule.holds_for(language, ascii_letters)]


def _is_broken(rule: Rule, value: float | None) -> bool:
    return value is not None and (value < rule.limit if rule.side == "min" else value > rule.limit)


def _verdict(fate: Fate, rules: Sequence[Rule]) -> str:
    row = fate.row
    if fate.verdict != "dropped":
        return "kept" if fate.verdict == "kept" else f"unreadable: {row['reason']}"
    why = general_meaning(row["reason"], REASONS)
    own = [rule for rule in rules if rule.reason == row["reason"]]
    for rule in [*(rule for rule in own if _is_broken(rule, row.get(rule.signal))), *own][:1]:
        value = f" is {number(row[rule.signal])}," if rule.signal in row else " is"
        why = f"{rule.signal}{value} {beyond(rule.side)} {number(rule.limit)}"
    return f"dropped by {row['stage']} as {row['reason']}" + (f": {why}" if why else "")


def _survivor(dataset: Folder, id: str) -> str:
    """A document that passed dedup may still have lost so many passages that it was dropped for another."""
    fates = find(dataset, id)
    survivors = [one for one in fates if not one.row.get("duplicate_of") or one.row["reason"] == SUBSTRING_DUPLICATE]
    if len(survivors) != 1:
        return f"{id}, an id that several documents have"
    twin = survivors[0].row
    end = "was kept" if survivors[0].verdict == "kept" else f"was dropped later as {twin['reason']}"
    return f"{twin['id']}, from {twin['source_file']}:{twin['source_position']}, which {end}"


def _twin(dataset: Folder, row: Row) -> str:
    if row.get("duplicate_in"):
        return f"{row['duplicate_of']}, which is in {row['duplicate_in']}"
    return _survivor(dataset, row["duplicate_of"])


def _cut(dataset: Folder, row: Row) -> str:
    holder = "itself" if row[REPEATED_FROM] == row["id"] else _survivor(dataset, row[REPEATED_FROM])
    return f"{row[REPEATED_BYTES]:,} bytes of passages that are repeated from {holder}"


def _signal_lines(row: Row, rules: Sequence[Rule], added: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """Each with its style. Those that have a limit come first."""
    measured = [signal for signal in (*added, *SECTION_OF_SIGNAL) if row.get(signal) is not None]
    for signal in sorted(measured, key=lambda signal: all(rule.signal != signal for rule in rules)):
        own = [rule for rule in rules if rule.signal == signal]
        limits = ", ".join(f"{rule.side} {number(rule.limit)}" for rule in own)
        broken = ", ".join(rule.reason for rule in own if _is_broken(rule, row[signal]))
        value = _printable(row[signal]) if isinstance(row[signal], str) else number(row[signal])
        line = f"  {signal:<34}{value:>10}  {limits:<20}{broken and f'  breaks {broken}'}"
        yield line.rstrip(), "red" if broken else None if own else "dim"


def _in_the_mix(dataset: Folder, row: Row) -> str:
    places = places_in_the_mix(dataset, row)
    if places["validation"]:
        return "held out for validation"
    times = {0: "not drawn", 1: "once in the training set"}
    return times.get(places["train"], f"{places['train']:,} times in the training set")


def _print(console: Console, dataset: Folder, whole: Recipe, fate: Fate) -> None:
    row = fate.row
    source = row.get("source_name") if whole.sources else None
    recipe = whole.by_source()[source] if source else whole
    rules = _rules(recipe, row) if row.get("language") else []
    facts: dict[str, Any] = {
        "Document": row.get("id"),
        "Fate": _verdict(fate, rules),
        "Twin": row.get("duplicate_of") is not None and _twin(dataset, row),
        "Cut": recipe.dedup and recipe.dedup.substring and row.get(REPEATED_BYTES) and _cut(dataset, row),
        "Quotes": row.get("contaminated_by") and f"item {row['contaminated_item']} of {row['contaminated_by']}",
        "Source": f"{row['source_file']}, line or row {row['source_position']:,}",
        "In": source and f"the source {source}",
        "Mix": whole.mix and fate.verdict == "kept" and _in_the_mix(dataset, row),
        "Language": row.get("language"),
        "Data set": dataset.location,
    }
    for label, fact in facts.items():
        if fact:
            console.print(f"{label:<10}{_printable(fact)}", style="bold" if label == "Fate" else None)
    added = [name for name in added_columns(dataset) if name not in (*CONTAMINATION_LABELS, REPEATED_FROM)]
    if lines := list(_signal_lines(row, rules, added)):
        console.print("Signals")
    elif fate.verdict == "dropped":
        console.print(f"Signals   {'not stored in this data set' if row['stage'] == 'filter' else 'never measured'}")
    for line, style in lines:
        console.print(line, style=style)


def explain(console: Console, location: str, id: str) -> None:
    datasets = datasets_in(location)
    found = [(dataset, fate) for dataset in datasets for fate in find(dataset, id)]
    if not found:
        where = datasets[0].location if len(datasets) == 1 else f"the {len(datasets):,} data sets of {location}"
        raise UserError(f"There is no document {id!r} in {where}. Give an id, or a record's FILE:POSITION.")
    for index, (dataset, fate) in enumerate(found[:MOST_ROWS]):
        report = dataset.read_json(REPORT)
        if report is None:
            raise UserError(f"{dataset.location} has no {REPORT}")
        if index:
            console.print()
        _print(console, dataset, parse_recipe(report["recipe"]), fate)
    if len(found) > MOST_ROWS:
        console.print("\nMore documents have this id. Ask for one by its FILE:POSITION.")
