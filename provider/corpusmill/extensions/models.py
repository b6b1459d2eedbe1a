"""Models that several stages load: fastText files, and those for names."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpusmill.errors import UserError
from corpusmill.extensions.transformers import load_transformer, paths_of
from corpusmill.recipe.models import NAMED_FASTTEXT_MODELS
from corpusmill.store import models
from corpusmill.store.work import WorkFolder

if TYPE_CHECKING:
    from corpusmill.text.pii.name_tagger import NameTagger
    from corpusmill.text.pii.names import NameFinder


def pin_fasttext(model: str, work: WorkFolder) -> str:
    return models.keep(work, models.fetch(NAMED_FASTTEXT_MODELS.get(model, model)))


def load_fasttext(path: Path | str, setting: str) -> Any:
    import fasttext

    try:
        return fasttext.load_model(str(path))
    except ValueError:
        raise UserError(f"{setting} is not a fastText model") from None


@cache
def _name_finder(model: str) -> "NameFinder":
    from corpusmill.text.pii.names import NameFinder

    return NameFinder(model)


def pin_name_finder(model: str) -> dict[str, str]:
    return {"model": model, "checksum": _name_finder(model).checksum}


def name_finder(model: str, checksum: str) -> "NameFinder":
    if _name_finder(model).checksum != checksum:
        raise UserError(f"pii.names: a worker's {model} differs from the one that the task 'plan' found")
    return _name_finder(model)


def name_tagger(model: Path, tokenizer: Path, config: Path) -> "NameTagger":
    from corpusmill.text.pii.name_tagger import WINDOW, NameTagger

    return load_transformer(NameTagger, model, tokenizer, config, WINDOW)


def is_tagger(pinned: dict[str, str]) -> bool:
    """Whether a pinned model for names is a token classifier's files, and not spaCy's."""
    return "config" in pinned


def pinned_name_finder(work: WorkFolder, pinned: dict[str, str]) -> Callable[[str], Iterator[tuple[int, int]]]:
    return name_tagger(**paths_of(work, pinned)) if is_tagger(pinned) else name_finder(**pinned)
