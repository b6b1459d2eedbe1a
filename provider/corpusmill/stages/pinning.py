"""All that a run depends on besides its input, pinned by `plan`: models, lists, benchmarks and users' code."""

from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from corpusmill.recipe.models import Recipe
from corpusmill.stages import annotators
from corpusmill.stages.benchmarks import pin_benchmarks
from corpusmill.stages.blocking import list_piece, pin_block
from corpusmill.stages.classifiers import check_classifier, pin_classifiers
from corpusmill.stages.container_files import pin_container
from corpusmill.stages.interface import Use, use_of
from corpusmill.stages.models import check_models, fetch_models
from corpusmill.stages.own import pin_stages
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import fingerprint

Pinned = dict[str, Any]


def sources_of(recipe: Recipe) -> str:
    """A fingerprint of the settings that `pin` reads. Plans store it, so a new one counts only if set."""
    newer = recipe.model_dump(
        mode="json",
        include={
            **dict.fromkeys(["block", "repair", "decontaminate", "stages"], True),
            "classifiers": {"__all__": {"model", "kind", "label", "max_tokens", "batch_size"}},
            "containers": {"__all__": {"command", "folder"}},
        },
    )
    return fingerprint(
        recipe.language and recipe.language.model,
        recipe.toxicity and recipe.toxicity.model,
        recipe.tokenize and recipe.tokenize.model_dump(exclude={"shuffle_seed"}),
        *([recipe.pii.names] if recipe.pii and recipe.pii.names else []),
        *(item for item in newer.items() if item[1]),
    )


def pin(recipe: Recipe, work: Folder) -> Pinned:
    repair = [use_of(annotators.repair, depends_on=f"ftfy=={version('ftfy')}")] if recipe.repair else []
    optional = {
        "stages": [asdict(use) for use in (*repair, *pin_stages(recipe, work))],
        "block": recipe.block and pin_block(recipe.block, work),
        "benchmarks": recipe.decontaminate and pin_benchmarks(recipe.decontaminate, work),
        "containers": {name: pin_container(container) for name, container in recipe.containers.items()},
        "classifiers": {name: asdict(use) for name, use in pin_classifiers(recipe, work).items()},
    }
    given = {name: value for name, value in optional.items() if value}
    return {"sources": sources_of(recipe), **fetch_models(recipe, work), **given}


def check_pinned(recipe: Recipe, work: Folder, pinned: Pinned) -> None:
    check_models(recipe, work, pinned)
    for use in pinned.get("classifiers", {}).values():
        check_classifier(recipe, work, Use(**use))


def pinned_keys(pinned: Pinned) -> list[str]:
    """Of its files in the work folder."""
    uses = [*pinned.get("stages", ()), *pinned.get("classifiers", {}).values()]
    names = [
        *(pinned.get(section) for section in ("language", "toxicity")),
        *(pinned.get(section, {}).get("file") for section in ("tokenizer", "benchmarks")),
        *(name for use in uses for name in use["files"].values()),
        *([list_piece(block).key, *block["lists"].values()] if (block := pinned.get("block")) else []),
    ]
    return [name.partition(".")[0] for name in names if name]
