"""The list of stages. The DAG, the direct runner, the report and `explain` all read it."""

from corpusmill.recipe.models import Recipe
from corpusmill.runtime.declaration import Stage, linked
from corpusmill.stages import (
    annotate,
    classify,
    dedup,
    filter,
    ingest,
    label,
    language,
    media,
    mix,
    partition,
    plan,
    publish,
    rank,
    semantic,
    substring,
    tokenize,
)

STAGES = linked(
    [
        plan.STAGE,
        ingest.STAGE,
        dedup.EXACT,
        dedup.FUZZY,
        media.IMAGES,
        media.VIDEOS,
        language.STAGE,
        semantic.STAGE,
        partition.STAGE,
        substring.STAGE,
        annotate.STAGE,
        classify.STAGE,
        label.STAGE,
        rank.STAGE,
        filter.STAGE,
        tokenize.STAGE,
        mix.STAGE,
        publish.STAGE,
    ]
)
REASONS = {reason: meaning for stage in STAGES for reason, meaning in stage.reasons.items()}


def stages_of(recipe: Recipe) -> list[Stage]:
    """The stages that the recipe leaves on, in running order."""
    return linked([stage for stage in STAGES if any(map(stage.wanted, recipe.by_source().values()))])
