"""The recipe's models: fetched and checked by `plan`, and loaded once in each worker."""

import json
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpusmill.errors import UserError
from corpusmill.formats.megatron import token_type
from corpusmill.recipe.languages import UNDETERMINED
from corpusmill.recipe.models import CLD2, NAMED_FASTTEXT_MODELS, PROFANITY_CHECK, Recipe, Tokenize
from corpusmill.recipe.section import unknown
from corpusmill.store import models
from corpusmill.store.folder import Folder

if TYPE_CHECKING:
    from corpusmill.text.language import Detector
    from corpusmill.text.pii.names import NameFinder
    from corpusmill.text.toxicity import Scorer

_USUAL_END_TOKENS = ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>", "[SEP]")


def fetch_models(recipe: Recipe, work: Folder) -> dict[str, Any]:
    """For each section, what its pieces need to load its model. A model's name in `work` is its checksum."""
    found: dict[str, Any] = {}
    for name, section in (("language", recipe.language), ("toxicity", recipe.toxicity)):
        if section and section.model in (CLD2, PROFANITY_CHECK):
            package = "pycld2" if section.model == CLD2 else "alt-profanity-check"
            found[name] = f"{section.model}=={version(package)}"
        elif section:
            found[name] = models.keep(work, models.fetch(NAMED_FASTTEXT_MODELS.get(section.model, section.model)))
    found["pii"] = " ".join(
        f"{name}=={version(name)}" for name in ("presidio-analyzer", "phonenumbers", "python-stdnum")
    )
    if recipe.pii and recipe.pii.names:
        found["names"] = {
            language: {"model": model, "checksum": _name_finder(model).checksum}
            for language, model in recipe.pii.names.items()
        }
    if recipe.tokenize:
        found["tokenizer"] = _fetch_tokenizer(recipe.tokenize, work)
    return found


def check_models(recipe: Recipe, work: Folder, found: dict[str, Any]) -> None:
    """Refuse now what would otherwise drop every document, or fail hours later."""
    named = {
        "language.keep": (recipe.language and recipe.language.keep) or (),
        "toxicity.languages": set(recipe.toxicity.languages) - {"en"} if recipe.toxicity else (),
        "pii.names": set((recipe.pii and recipe.pii.names) or ()) - {"en"},
        **{f"classifiers.{name}.languages": one.languages or () for name, one in recipe.classifiers.items()},
        **{f"filter.{signal}.languages": bound.languages for signal, bound in (recipe.filter or {}).items()},
    }
    # Loading a detector imports numba, which the default recipe's `plan` has no other use for.
    if recipe.language and (any(named.values()) or recipe.language.model != CLD2):
        known = sorted(detector(work.location, found["language"]).languages() | {UNDETERMINED})
        for setting, languages in named.items():
            for language in languages:
                if language not in known:
                    raise UserError(f"{setting}: for {recipe.language.model}, {unknown('code', language, known)}")
    if recipe.toxicity and recipe.toxicity.model != PROFANITY_CHECK:
        scorer(Path(models.on_disk(work.location, found["toxicity"])), recipe.toxicity.label)


def _tokenizer_file(tokenizer: str, file: str) -> str | None:
    if not tokenizer.endswith(".json"):
        return models.file_in(tokenizer, file)
    return models.fetch(tokenizer) if file == "tokenizer.json" else models.file_in(tokenizer.rpartition("/")[0], file)


def _end_token(settings: Tokenize, vocabulary: dict[str, int]) -> str:
    if settings.eos_token is not None:
        return settings.eos_token
    config = _tokenizer_file(settings.tokenizer, "tokenizer_config.json")
    try:
        declared = json.loads(models.read(config)).get("eos_token") if config else None
    except ValueError:
        raise UserError(f"{config} is not JSON. Mend it, or set tokenize.eos_token.") from None
    declared = declared["content"] if isinstance(declared, dict) else declared
    for token in (declared, *_USUAL_END_TOKENS):
        if token in vocabulary:
            return str(token)
    raise UserError(f"The tokenizer {settings.tokenizer} names no end-of-text token. Set tokenize.eos_token.")


@lru_cache(1)
def _vocabulary(definition: bytes) -> dict[str, int]:
    from tokenizers import Tokenizer

    return Tokenizer.from_str(definition.decode("utf-8-sig")).compile().get_vocab()


def _fetch_tokenizer(settings: Tokenize, work: Folder) -> dict[str, Any]:
    location = _tokenizer_file(settings.tokenizer, "tokenizer.json")
    if location is None:
        raise UserError(f"The tokenizer {settings.tokenizer} has no tokenizer.json")
    name = models.keep(work, location)
    try:
        vocabulary = _vocabulary(work.read(name))
    except ValueError as error:
        raise UserError(f"Cannot load the tokenizer {settings.tokenizer}: {error}") from None
    tokens = {"bos": settings.bos_token, "eos": _end_token(settings, vocabulary)}
    for role, token in tokens.items():
        if token is not None and token not in vocabulary:
            raise UserError(f"tokenize.{role}_token: the tokenizer {settings.tokenizer} has no token {token!r}")
    ids = {f"{role}_id": None if token is None else vocabulary[token] for role, token in tokens.items()}
    return {"file": name, "dtype": token_type(max(vocabulary.values())), **ids}


def load_fasttext(path: Path | str, setting: str) -> Any:
    import fasttext

    try:
        return fasttext.load_model(str(path))
    except ValueError:
        raise UserError(f"{setting} is not a fastText model") from None


@cache
def detector(work_location: str, name: str) -> "Detector":
    from corpusmill.text.cld2 import Cld2
    from corpusmill.text.language import FastTextDetector

    if name.startswith(CLD2):
        return Cld2()
    return FastTextDetector(load_fasttext(models.on_disk(work_location, name), "language.model"))


@cache
def scorer(path: Path | None, label: str) -> "Scorer":
    """Of a fastText file, or else the default."""
    from corpusmill.text.classifiers import FastText
    from corpusmill.text.profanity import ProfanityScorer

    if path is None:
        return ProfanityScorer()
    model = FastText(load_fasttext(path, "toxicity.model"))
    if label.removeprefix("__label__") not in model.labels:
        raise UserError(f"toxicity.label: {unknown('label', label, model.labels)}")
    column = model.labels.index(label.removeprefix("__label__"))
    return lambda sentences: model.scores(sentences)[:, column]


@cache
def _name_finder(model: str) -> "NameFinder":
    from corpusmill.text.pii.names import NameFinder

    return NameFinder(model)


def name_finder(model: str, checksum: str) -> "NameFinder":
    if _name_finder(model).checksum != checksum:
        raise UserError(f"pii.names: a worker's {model} differs from the one that the task 'plan' found")
    return _name_finder(model)
