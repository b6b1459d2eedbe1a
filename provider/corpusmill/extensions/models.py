"""Models that several stages load: fastText files, and spaCy's for names."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpusmill.errors import UserError
from corpusmill.recipe.models import NAMED_FASTTEXT_MODELS
from corpusmill.store import models
from corpusmill.store.work import WorkFolder

if TYPE_CHECKING:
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
