"""The stage graph, declared once. The DAG builder and the direct runner both read it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from corpusmill.recipe.models import Recipe


@dataclass(frozen=True)
class Stage:
    name: str
    description: str
    after: tuple[str, ...] = ()
    mapped_over: str | None = None
    """The stage that returns the parts over which this one fans out."""
    wanted: Callable[[Recipe], object] = lambda recipe: True


POD_PREFIX = "container_"
"""Of the task that runs a container stage in a pod."""

STAGES = (
    Stage("plan", "List and check the input, and fetch the models."),
    Stage("ingest", "Read the input into shards.", ("plan",), "plan"),
    Stage("exact_dedup", "Find identical documents.", ("ingest",), wanted=lambda r: r.dedup and r.dedup.exact),
    Stage("fuzzy_dedup", "Find near duplicates.", ("exact_dedup",), wanted=lambda r: r.dedup and r.dedup.fuzzy),
    Stage("language", "Identify each document's language.", ("ingest",), "plan", lambda r: r.language),
    Stage("split", "Gather the survivors of dedup into shards of one language.", ("fuzzy_dedup", "language")),
    Stage(
        "annotate",
        "Measure quality, PII, toxicity and the recipe's own signals.",
        ("split",),
        "split",
        lambda r: r.quality or r.pii or r.toxicity or r.decontaminate or r.stages or r.containers,
    ),
    Stage("classify", "Score the documents that the rules keep.", ("annotate",), "split", lambda r: r.classifiers),
    Stage("filter", "Drop and redact.", ("classify",), "split"),
    Stage("tokenize", "Write token files.", ("filter",), "split", lambda r: r.tokenize),
    Stage("publish", "Check the counts and publish the data set.", ("tokenize",)),
)


def stages_of(recipe: Recipe) -> list[Stage]:
    """The stages that the recipe leaves on, in running order, joined across those that it switches off."""
    stands_for: dict[str, tuple[str, ...]] = {}
    stages = []
    for stage in STAGES:
        after = tuple(dict.fromkeys(name for upstream in stage.after for name in stands_for[upstream]))
        if stage.wanted(recipe):
            stages.append(replace(stage, after=after))
        stands_for[stage.name] = (stage.name,) if stage.wanted(recipe) else after
    return stages
