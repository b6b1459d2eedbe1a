"""A chat's tokens under a chat template, and the mask of those that the assistant says.

The template is rendered as `transformers` renders it. Noncharacters mark places in the text while that happens.
"""

import json
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, pairwise, takewhile
from typing import Any, NoReturn

import jinja2
import numpy as np
import tokenizers
from jinja2 import nodes
from jinja2.ext import Extension
from jinja2.sandbox import ImmutableSandboxedEnvironment

from corpusmill.text.arrays import Array
from corpusmill.text.tokenizer import Boundaries, DocumentTokenizer

PLAIN_TEMPLATE = (
    "{% for message in messages %}{{ message.role | capitalize }}: {{ message.content }}"
    "{{ eos_token if message.role == 'assistant' else '\\n\\n' }}{% endfor %}"
)
_GUARD, _OPEN, _CLOSE = "\ufdd0", "\ufdd1", "\ufdd2"
_MARKS = re.compile(f"{_OPEN}(\\d*){_CLOSE}")
_OUR_CHARACTERS = re.compile(f"[{_GUARD}{_OPEN}{_CLOSE}]")
# Some templates print today's date, and a rerun has to give the same tokens.
_TODAY = datetime(2025, 1, 1)
Span = tuple[int, int]


class ChatTemplateError(Exception):
    """Its message quotes no chat."""


class _Generation(Extension):
    """`{% generation %}` is how a template says by itself what the assistant says."""

    tags = {"generation"}  # noqa: RUF012 (Jinja's own way to declare a tag)

    def parse(self, parser: Any) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_marked"), [], [], body).set_lineno(line)

    def _marked(self, caller: Callable[[], str]) -> str:
        return f"{_OPEN}{_CLOSE}{caller()}{_OPEN}{_CLOSE}"


def compiled(template: str) -> jinja2.Template:
    def raise_exception(message: str) -> NoReturn:
        raise ChatTemplateError(f"it says {message!r}" if str(message) in template else "it refuses the chat")

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, "jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = lambda value, **options: json.dumps(value, **options | {"ensure_ascii": False})
    environment.globals |= {"raise_exception": raise_exception, "strftime_now": _TODAY.strftime}
    try:
        return environment.from_string(template)
    except jinja2.TemplateSyntaxError as error:
        raise ChatTemplateError(f"line {error.lineno}: {error.message}") from None


def special_tokens_of(config: Mapping[str, Any]) -> dict[str, str]:
    """Those that a `tokenizer_config.json` names for its template, such as `eos_token`."""
    tokens = {name: one.get("content") if isinstance(one, dict) else one for name, one in config.items()}
    return {name: one for name, one in tokens.items() if name.endswith("_token") and isinstance(one, str)}


@dataclass(frozen=True)
class ChatTemplate:
    text: str
    special_tokens: dict[str, str]
    """The variables that it may use, such as `bos_token`."""


def _shared(first: Array, second: Array) -> int:
    differing = np.flatnonzero(first[: len(second)] != second[: len(first)])
    return int(differing[0]) if len(differing) else min(len(first), len(second))


def _shared_end(text: str, said: str) -> int:
    if text.endswith(said):
        return len(said)
    return sum(1 for _ in takewhile(bool, map(operator.eq, reversed(text), reversed(said))))


class ChatTokenizer:
    def __init__(self, definition: str, boundaries: Boundaries, plain: DocumentTokenizer, template: ChatTemplate):
        self._tokenizer = tokenizers.Tokenizer.from_str(definition).compile()
        self._boundaries, self._plain, self._template = boundaries, plain, compiled(template.text)
        self._marks_its_own = re.search(r"\{%-?\s*generation\b", template.text) is not None
        self._added = {one.content: one for one in self._tokenizer.added_tokens.values() if one.special}
        ends = {"bos_token": boundaries.start, "eos_token": boundaries.end}
        named = {name: self._tokenizer.id_to_token(id) or "" for name, id in ends.items() if id is not None}
        self._variables = template.special_tokens | named
        specials = sorted({*self._added, *named.values()}, key=lambda token: -len(token))
        self._special = re.compile(f"({'|'.join(map(re.escape, specials))})")

    def _guarded(self, text: str) -> str:
        """So that a text which spells a special token stays a text."""
        text = _OUR_CHARACTERS.sub("", text)
        while (broken := self._special.sub(lambda one: _GUARD.join(one[0]), text)) != text:
            text = broken
        return text

    def _render(self, messages: Sequence[Mapping[str, str]], marks_starts: bool) -> tuple[str, list[tuple[str, int]]]:
        """The text, and each mark's label and place. An answer's end is labelled with its number, and its start ''."""
        given = [dict(message) for message in messages]
        for number, message in enumerate(given):
            if message["role"] == "assistant" and (said := message["content"].strip()) and not self._marks_its_own:
                start = f"{_OPEN}{_CLOSE}" * marks_starts
                message["content"] = message["content"].replace(said, f"{start}{said}{_OPEN}{number}{_CLOSE}", 1)
        try:
            marked = self._template.render(messages=given, add_generation_prompt=False, **self._variables)
        except ChatTemplateError:
            raise
        except Exception as error:  # A template is a program, and may raise anything.
            raise ChatTemplateError(f"it raised {type(error).__name__}") from None
        pieces = _MARKS.split(marked)
        return "".join(pieces[::2]), list(zip(pieces[1::2], accumulate(map(len, pieces[::2])), strict=False))

    def _rendered(self, messages: Sequence[Mapping[str, str]]) -> tuple[str, list[Span]]:
        """The text, and where in it the assistant speaks."""
        given = [{name: self._guarded(message[name]) for name in ("role", "content")} for message in messages]
        # At first only the ends are marked, because templates look at how an answer starts, and cut its reasoning off.
        text, marks = self._render(given, marks_starts=False)
        if not marks and any(message["role"] == "assistant" and message["content"].strip() for message in given):
            raise ChatTemplateError("it prints none of the assistant's contents")
        if self._marks_its_own:
            return text, [(start, end) for (_, start), (_, end) in zip(marks[::2], marks[1::2], strict=False)]
        answers = {end: given[int(number)]["content"].strip() for number, end in marks}
        starts = {end: end - _shared_end(text[:end], said) for end, said in answers.items()}
        if any(end - starts[end] < len(said) for end, said in answers.items()):
            again, both = self._render(given, marks_starts=True)
            starts |= {end: start for (opens, start), (_, end) in pairwise(both) if not opens and again == text}
        return text, [(start, end) for end, start in starts.items()]

    def _ids(self, before: str, text: str) -> Array:
        """Of the text between two special tokens. How it starts may depend on the one before it."""
        if _GUARD in text:
            return self._plain.encode_text(text.replace(_GUARD, ""))
        context = before if before in self._added else ""
        ids = self._tokenizer.encode(context + text, add_special_tokens=False, padding=None, truncation=None).ids
        return np.array(ids[bool(context) :], np.uint32)

    def _text_tokens(self, before: str, text: str, spans: Sequence[Span]) -> tuple[Array, Array]:
        """A token that lies partly in a span counts. The tokenizer gives no offsets, so prefixes are encoded."""
        ids = self._ids(before, text)
        mask = np.zeros(len(ids), np.uint8)
        for start, end in spans:
            first = _shared(self._ids(before, text[:start]), ids) if start > 0 else 0
            through = self._ids(before, text[:end]) if end < len(text) else ids
            last = _shared(through, ids)
            mask[first : last + (last < len(through))] = 1
        return ids, mask

    def _tokens(self, text: str, spans: list[Span]) -> Iterator[tuple[Array, Array]]:
        pieces, at = self._special.split(text), 0
        for before, piece, special in zip(["", *pieces[1::2]], pieces[::2], [*pieces[1::2], ""], strict=True):
            end = at + len(piece)
            own = [(start - at, stop - at) for start, stop in spans if start < end and stop > at]
            # The token that ends an answer is the assistant's too, or a model would never learn to stop.
            is_said = any(start <= end < stop for start, stop in spans)
            if own and not self._marks_its_own and not piece[own[-1][1] :].strip() and special:
                own[-1], is_said = (own[-1][0], len(piece)), True
            strips = special in self._added and self._added[special].lstrip
            yield self._text_tokens(before, piece.rstrip() if strips else piece, own)
            if special:
                yield np.array([self._tokenizer.token_to_id(special)], np.uint32), np.array([is_said], np.uint8)
            at = end + len(special)

    def encode(self, messages: Sequence[Mapping[str, str]]) -> tuple[Array, Array]:
        """Its ids and its mask. Like any document, it is put between the boundaries, unless the template does that."""
        text, spans = self._rendered(messages)
        ids, mask = map(np.concatenate, zip(*self._tokens(text, spans), strict=True))
        start, end = self._boundaries.start, self._boundaries.end
        if start is not None and ids[:1].tolist() != [start]:
            ids, mask = np.append(start, ids), np.append(0, mask)
        if ids[-1:].tolist() != [end]:
            is_open = messages[-1]["role"] == "assistant" and spans and not self._special.search(text, spans[-1][1] - 1)
            ids, mask = np.append(ids, end), np.append(mask, bool(is_open and not self._marks_its_own))
        return ids.astype(np.uint32), mask.astype(np.uint8)
