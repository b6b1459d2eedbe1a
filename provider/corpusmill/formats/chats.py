"""Chats as OpenAI's `messages`, ShareGPT's `conversations` and Alpaca's fields, each turned into roles and contents."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from corpusmill.text.turns import SEPARATOR

Message = tuple[str, str]
"""A role, and what it says."""
_ALPACA = ("instruction", "input", "context", "output", "response", "history", "system")
_ROLES = {
    **dict.fromkeys(["human", "prompter"], "user"),
    **dict.fromkeys(["gpt", "chatgpt", "bing", "bard", "model", "bot"], "assistant"),
    "developer": "system",
    "observation": "tool",
}


class UnfitChatError(Exception):
    """Its argument is the reason for the drop."""


def fields_of_chat(column: str, present: Collection[str]) -> list[str]:
    """Those that a chat is made of. They are not kept beside it, since they would not be redacted."""
    wanted = _ALPACA if column.lower() == "instruction" else ("system",)
    return [name for name in present if name == column or name.lower() in wanted]


def _text(value: Any) -> str:
    """Newer chats give a content as a list of parts."""
    if isinstance(value, list) and all(isinstance(part, dict) for part in value):
        if any(part.get("type") != "text" for part in value):
            raise UnfitChatError("chat_not_text")
        return "\n".join(_text(part.get("text")) for part in value)
    if not isinstance(value, str | None):
        raise UnfitChatError("chat_malformed")
    return value or ""


def _parsed(value: Any) -> Any:
    """CSV, and some Parquet files, hold lists and objects as JSON."""
    try:
        return json.loads(value) if isinstance(value, str | bytes) else value
    except (ValueError, RecursionError):
        return value


def _listed(value: Any) -> list[Any]:
    """Hugging Face's `datasets` stores a sequence of objects as one object of lists."""
    value = _parsed(value)
    if (
        isinstance(value, dict)
        and all(isinstance(one, list) for one in value.values())
        and len(set(map(len, value.values()))) == 1
    ):
        return [dict(zip(value, turn, strict=True)) for turn in zip(*value.values(), strict=True)]
    if not isinstance(value, list):
        raise UnfitChatError("chat_malformed")
    return value


def _message(turn: Any) -> Message:
    is_map = isinstance(turn, list) and all(isinstance(pair, tuple) for pair in turn)
    turn = dict(turn) if is_map else _parsed(turn)
    if not isinstance(turn, dict) or not isinstance(role := turn.get("role") or turn.get("from"), str):
        raise UnfitChatError("chat_malformed")
    # Without its call, the chat would teach a model to answer with results that it never asked for.
    if _parsed(turn.get("tool_calls")) or _parsed(turn.get("function_call")) or role == "function_call":
        raise UnfitChatError("chat_tool_calls")
    role, content = role.strip().lower(), turn.get("content")
    return _ROLES.get(role, role), _text(turn.get("value") if content is None else content)


def _alpaca(record: Mapping[str, Any]) -> list[Message]:
    messages: list[Message] = []
    for pair in _listed(record.get("history") or []):
        if not isinstance(pair, list) or len(pair) != 2:
            raise UnfitChatError("chat_malformed")
        messages += zip(("user", "assistant"), map(_text, pair), strict=True)
    asked = (_text(record.get(name)) for name in ("instruction", "input", "context"))
    answer = record.get("response") if record.get("output") is None else record["output"]
    # An answer such as 42 is often saved as a number.
    answer = json.dumps(answer) if isinstance(answer, int | float) else answer
    return [*messages, ("user", SEPARATOR.join(filter(str.strip, asked))), ("assistant", _text(answer))]


def read_chat(record: Mapping[str, Any], column: str) -> tuple[str, list[dict[str, Any]]]:
    """Its text and its turns. An empty system prompt is how many data sets say that there is none."""
    fields, column = {name.lower(): record[name] for name in fields_of_chat(column, record)}, column.lower()
    messages = _alpaca(fields) if column == "instruction" else list(map(_message, _listed(fields[column])))
    if (system := ("system", _text(fields.get("system")))) not in messages[:1]:
        messages.insert(0, system)
    messages = [(role, content) for role, content in messages if role != "system" or content.strip()]
    try:
        turns = [{"role": role.encode().decode(), "size": len(content.encode())} for role, content in messages]
    except UnicodeEncodeError:
        raise UnfitChatError("chat_malformed") from None
    return SEPARATOR.join(content for _, content in messages), turns
