"""`corpusmill distil`: what it says."""

import yaml
from rich.console import Console

from corpusmill.engine.distilling import distil
from corpusmill.errors import UserError
from corpusmill.recipe.llm import are_numbers
from corpusmill.store.files import exists, stat


def distil_and_tell(console: Console, output: str, name: str, destination: str) -> None:
    if exists(destination) and not stat(destination):
        raise UserError(f"{destination} is a folder. Give the model's file name, such as {destination}/{name}.bin")
    result = distil(output, name, destination)
    counts = ", ".join(f"{label}: {count:,}" for label, count in result.labels.items())
    console.print(f"Labels     {counts}")
    console.print(
        f"Agreement  {result.agreement:.1%} on {result.held_out:,} held-out documents; "
        f"always giving the commonest label would have {result.baseline:.1%}"
    )
    if result.correlation is not None:
        console.print(f"Scores     correlate with the held-out labels by {result.correlation:.2f}")
    if result.agreement <= result.baseline:
        console.print(
            "Note       The model has learnt little. Label more documents, or sharpen the prompt.", style="yellow"
        )
    if result.dropped:
        console.print(
            f"Note       {result.dropped:,} labelled documents were dropped, so it could not learn from them. "
            f"Run again without the bound on {name}_score, which asks nothing again.",
            style="yellow",
        )
    is_numeric = are_numbers(list(result.labels)) and not result.wanted
    scoring = {"mean_label": True} if is_numeric else {"label": result.wanted or list(result.labels)[-1:]}
    lines = {
        "classifiers": {name: {"model": destination, "kind": "fasttext", **scoring}},
        "filter": {f"{name}_score": {"top": 0.1}},
    }
    advice = "" if is_numeric or result.wanted else " Under label, name the labels that you want."
    console.print(f"Model      {destination}\n\nThese lines of a recipe keep the best tenth by it.{advice}\n")
    console.print(yaml.safe_dump(lines, sort_keys=False, allow_unicode=True, width=float("inf")), end="")
