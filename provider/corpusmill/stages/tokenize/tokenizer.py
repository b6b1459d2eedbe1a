"""The tokenizer: fetched and checked at the start of a run, and loaded once in each worker."""

import json
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from corpusmill.errors import UserError
from corpusmill.formats.megatron import token_type
from corpusmill.recipe.models import Recipe, Tokenize
from corpusmill.store import models
from corpusmill.store.work import WorkFolder

if TYPE_CHECKING:
    from corpusmill.text.tokenizer import DocumentTokenizer

_USUAL_END_TOKENS = ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>", "[SEP]")


@dataclass(frozen=True)
class PinnedTokenizer:
    file: str
    dtype: str
    bos_id: int | None
    eos_id: int


def tokenizer_file(tokenizer: str, file: str) -> str | None:
    if not tokenizer.endswith(".json"):
        return models.file_in(tokenizer, file)
    return models.fetch(tokenizer) if file == "tokenizer.json" else models.file_in(tokenizer.rpartition("/")[0], file)


def _end_token(settings: Tokenize, vocabulary: dict[str, int]) -> str:
    if settings.eos_token is not None:
        return settings.eos_token
    config = tokenizer_file(settings.tokenizer, "tokenizer_config.json")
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


def pin(recipe: Recipe, work: WorkFolder) -> dict[str, Any]:
    settings = recipe.tokenize
    assert settings
    location = tokenizer_file(settings.tokenizer, "tokenizer.json")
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


def definition_of(work_location: str, pinned: PinnedTokenizer) -> str:
    return models.read_kept(WorkFolder(work_location), pinned.file).decode("utf-8-sig")


@cache
def load(work_location: str, pinned: PinnedTokenizer) -> "DocumentTokenizer":
    from corpusmill.text.tokenizer import Boundaries, DocumentTokenizer

    return DocumentTokenizer(definition_of(work_location, pinned), Boundaries(pinned.bos_id, pinned.eos_id))
