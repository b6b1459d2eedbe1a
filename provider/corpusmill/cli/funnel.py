"""How a run ends: what was not read, from read to kept, and where the output is."""

from typing import Any

from rich.console import Console

from corpusmill.report.files import PAGE

_LISTED_LANGUAGES = 8
_UNJUDGED = {
    "toxicity_scored": "Toxicity   not scored in {:,} kept documents, whose languages the model does not know",
    "names_searched": "Names      not searched for in {:,} kept documents, whose languages pii.names has no model for",
}


def _reused(stages: list[dict[str, Any]]) -> str:
    """`publish` is left out unless it did nothing, since it always takes up the signatures of `fuzzy_dedup`."""
    whole = [stage["name"] for stage in stages if stage["reused"]]
    in_part = [
        f"{stage['pieces_reused']:,} of {stage['pieces_reused'] + stage['pieces_computed']:,} pieces of {stage['name']}"
        for stage in stages[:-1]
        if stage["pieces_reused"] and not stage["reused"]
    ]
    return "everything" if len(whole) == len(stages) else ", ".join(whole + in_part)


def print_funnel(console: Console, summary: dict[str, Any]) -> None:
    counts = summary["documents"]
    removals = [(f"  - {row['reason']}", row["documents"]) for row in summary["removed"]]
    errors = [(f"  - unreadable: {reason}", count) for reason, count in summary["errors"].items()]
    rows = [("Read", counts["read"]), *errors, *removals, ("Kept", counts["kept"])]
    labels = max(len(label) for label, _ in rows)
    digits = len(f"{max(counts['read'], summary['tokens'] or 0):,}")

    console.print()
    if summary["not_read"]:
        console.print("Not read", style="bold yellow")
        for sentence in summary["not_read"]:
            console.print(f"  {sentence}", style="yellow")
        console.print()
    for label, count in rows:
        line = f"{label:<{labels}}  {count:>{digits},}  {count / counts['read']:>6.1%}"
        console.print(line, style=None if label[0] == " " else "bold")
    if summary["tokens"] is not None:
        console.print(f"{'Tokens':<{labels}}  {summary['tokens']:>{digits},}", style="bold")
    console.print()

    if listed := summary["languages"][:_LISTED_LANGUAGES]:
        more = summary["language_count"] - len(listed)
        languages = ", ".join(f"{row['language']} {row['documents']:,}" for row in listed)
        console.print(f"Languages  {languages}" + (f" and {more} more" if more else ""))
    else:
        console.print("No document was kept. The reasons above name the rules to loosen.", style="yellow")
    for index, row in enumerate(summary.get("sources", ())):
        tokens = "" if row["tokens"] is None else f", {row['tokens']:,} tokens"
        kept = f"{row['documents']['kept']:,} of {row['documents']['read']:,} kept"
        console.print(f"{'' if index else 'Sources':<11}{row['name']}: {kept}{tokens}")
    if mix := summary.get("mix"):
        console.print(
            f"Mix        {mix['train']['tokens']:,} tokens for training, {mix['validation']['tokens']:,} for validation"
        )
    for sentence in summary.get("notices", ()):
        console.print(f"Note       {sentence}", style="yellow")
    for row in summary.get("labelled", ()):
        console.print(
            f"Labelled   {row['source_name'] and row['source_name'] + ': '}{row['labels']:,} by {row['name']}, "
            f"for {row['prompt_tokens'] + row['answer_tokens']:,} tokens; {row['unlabelled']:,} got no label"
        )
    if cut := summary.get("repeated"):
        console.print(f"Cut        {cut['bytes']:,} bytes of repeated passages, from {cut['documents']:,} documents")
    if summary["pii"]:
        console.print("PII        " + ", ".join(f"{count:,} {entity}" for entity, count in summary["pii"].items()))
    for check, count in summary.get("in_other_languages", {}).items():
        if count:
            console.print(_UNJUDGED[check].format(count))
    if len(formats := summary["formats"]) > 1:
        console.print("Files      " + ", ".join(f"{count:,} .{suffix}" for suffix, count in formats.items()))
    if count := summary["duplicates_of_earlier"]:
        console.print(f"Earlier    {count:,} of the duplicates are in data sets that were published before")
    if missing := summary["missing_inputs"]:
        console.print(f"No input   in {', '.join(missing)}", style="yellow")
    if reused := _reused(summary["stages"]):
        console.print(f"Reused     {reused}")
    if replaced := summary["replaced"]:
        console.print(f"Replaced   {replaced}, which another run published while this one ran", style="yellow")
    console.print(f"Output     {summary['dataset']}")
    console.print(f"Report     {summary['dataset']}/{PAGE}")
