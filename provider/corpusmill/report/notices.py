"""What a reader of the token files has to know, in sentences, for a run's last lines and the top of its report."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

_TOLERANCE = 0.01
_NAMED = 3


def _about_labels(report: Mapping[str, Any]) -> Iterator[str]:
    """A document without a score passes every bound, which is seldom what a bound was meant for."""
    for row in report.get("labelled", ()):
        recipe, name = report["recipe"].get("sources", {}).get(row["source_name"], report["recipe"]), row["name"]
        if isinstance(recipe["filter"], Mapping) and f"{name}_score" in recipe["filter"]:
            if recipe["classifiers"][name]["sample"]:
                yield f"{name} labels only a sample, and all other documents pass the bound on {name}_score."
            if row["unlabelled"]:
                yield (
                    f"{row['unlabelled']:,} documents that {name} was asked about have no label, and pass the bound on "
                    f"{name}_score. Some answers are in the work folder, in answers/*.failure.txt."
                )


def notices(report: Mapping[str, Any]) -> Iterator[str]:
    if taken_down := report.get("forgotten"):
        yield (
            f"`corpusmill forget` took {taken_down['documents']:,} documents out of this set. "
            "The counts by input, of personal data and in the charts still include them."
        )
    for source in [row for row in report.get("sources", ()) if row["removed"] and not row["documents"]["kept"]][
        :_NAMED
    ]:
        commonest = max(source["removed"], key=lambda row: row["documents"])["reason"]
        yield f"The source {source['name']} keeps no document. The commonest reason is {commonest}."
    if count := report.get("not_embedded"):
        yield (
            f"{count:,} documents were not searched for paraphrases, because the model does not know their language "
            "or their characters. See dedup.semantic.languages."
        )
    yield from islice(_about_labels(report), _NAMED)
    if report.get("tokenizer", {}).get("chat_template") == "plain":
        yield "The tokenizer has no chat template, so chats are laid out as 'User: …'. Set tokenize.chat_template."
    if not (mix := report.get("mix")) or not (tokens := mix["train"]["tokens"]):
        return
    missed = [row for row in mix["sources"] if abs(row["train_tokens"] / tokens - row["weight"]) > _TOLERANCE]
    for row in missed[:_NAMED]:
        yield (
            f"The source {row['source_name']} has {row['train_tokens'] / tokens:.1%} of the mix for a weight of "
            f"{row['weight']:.1%}, because its documents are large for a mix of this size."
        )
    length, sequences = report["recipe"]["mix"]["sequence_length"], mix["train"]["sequences"]
    # The last sequence is short in any case.
    if length and tokens < (1 - _TOLERANCE) * length * (sequences - 1):
        unused = 1 - tokens / (length * sequences)
        yield f"Packing leaves {unused:.1%} of the sequences' room unused, since no chat is cut."
