"""Which chat template a run uses: the recipe's, the tokenizer's own, or else a plain one."""

import json
from functools import cache
from typing import TYPE_CHECKING, Any

from corpusmill.errors import UserError
from corpusmill.recipe.models import Recipe
from corpusmill.runtime.job import Job
from corpusmill.stages.tokenize.tokenizer import PinnedTokenizer, definition_of, load, tokenizer_file
from corpusmill.store import models
from corpusmill.store.work import WorkFolder

if TYPE_CHECKING:
    from corpusmill.text.chat_tokens import ChatTokenizer

Template = tuple[str, tuple[tuple[str, str], ...]]
"""Its text, and the special tokens that it may name."""


def _read(location: str) -> str:
    try:
        return models.read(location).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise UserError(f"{location} is not text in UTF-8") from None


def _checked(template: str, origin: str) -> str:
    from corpusmill.text.chat_tokens import ChatTemplateError, compiled

    try:
        compiled(template)
    except ChatTemplateError as error:
        raise UserError(f"The chat template of {origin} is not valid: {error}") from None
    if not template.strip():
        raise UserError(f"The chat template of {origin} is empty")
    return template


def pin(recipe: Recipe, work: WorkFolder) -> str | None:
    location = recipe.tokenize and recipe.tokenize.chat_template
    return _checked(_read(models.fetch(location, "The chat template")), location) if location else None


def _config(tokenizer: str) -> dict[str, Any]:
    location = tokenizer_file(tokenizer, "tokenizer_config.json")
    try:
        return dict(json.loads(_read(location))) if location else {}
    except ValueError:
        raise UserError(f"{location} is not JSON") from None


def template_of(job: Job) -> tuple[Template, str]:
    """And where it is from. The tokenizer's own is fetched only here, so that a run without chats never asks for it."""
    from corpusmill.text.chat_tokens import PLAIN_TEMPLATE, special_tokens_of

    assert job.recipe.tokenize
    tokenizer, origin = job.recipe.tokenize.tokenizer, "recipe"
    config = _config(tokenizer)
    if not (text := job.pinned.get("chat_template")):
        file, origin = tokenizer_file(tokenizer, "chat_template.jinja"), "tokenizer"
        text = _read(file) if file else config.get("chat_template")
        text = {one["name"]: one["template"] for one in text}.get("default") if isinstance(text, list) else text
        text, origin = (_checked(text, tokenizer), origin) if text else (PLAIN_TEMPLATE, "plain")
    return (text, tuple(sorted(special_tokens_of(config).items()))), origin


@cache
def load_for_chats(work_location: str, pinned: PinnedTokenizer, template: Template) -> "ChatTokenizer":
    from corpusmill.text.chat_tokens import ChatTemplate, ChatTokenizer
    from corpusmill.text.tokenizer import Boundaries

    boundaries, plain = Boundaries(pinned.bos_id, pinned.eos_id), load(work_location, pinned)
    return ChatTokenizer(
        definition_of(work_location, pinned), boundaries, plain, ChatTemplate(template[0], dict(template[1]))
    )
