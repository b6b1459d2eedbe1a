"""Asks an OpenAI-compatible server. No message holds the key, and none holds what the server said."""

import os
import random
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from corpusmill.errors import ClusterError, UserError
from corpusmill.recipe.llm import DEFAULT_KEY_VARIABLE, LlmClassifier
from corpusmill.stages.label.asking import Answer, RefusedError

PAUSES = (0.5, 1, 2, 4, 8, 15, 30)
"""Before each further try of a request that failed."""
_LONGEST_WAIT = 3600
"""For a server that goes on asking us to slow down."""
_ABOUT_THE_DOCUMENT = (400, 413, 422)
_CURES = {
    401: "Check the key in {variable}, which has to be set where Ray runs.",
    403: "Check the key in {variable}, and that it may use this model.",
    404: "Check the model's name, and the address, which mostly ends in /v1.",
}


def request_fields(settings: LlmClassifier) -> dict[str, Any]:
    """All but the messages."""
    fields: dict[str, Any] = {"model": settings.model, "temperature": 0, "max_tokens": settings.max_answer_tokens}
    if settings.constrain:
        label = {"label": {"type": "string", "enum": list(settings.labels)}}
        schema = {"type": "object", "properties": label, "required": ["label"], "additionalProperties": False}
        fields["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "label", "strict": True, "schema": schema},
        }
    return {name: value for name, value in (fields | settings.request).items() if value is not None}


@dataclass(frozen=True)
class Endpoint:
    address: str
    fields: dict[str, Any]
    key_variable: str
    timeout: float

    def connect(self) -> "_Client":
        key = os.environ.get(self.key_variable, "").strip()
        if not key and self.key_variable != DEFAULT_KEY_VARIABLE:
            raise UserError(f"The variable {self.key_variable} is not set where Ray runs")
        if not (key.isascii() and key.isprintable()):
            raise UserError(f"The key in {self.key_variable} holds a line break or a character that is not ASCII")
        return _Client(self, key)


def _retry_after(response: httpx.Response) -> float | None:
    given = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0, float(given))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(given).timestamp() - time.time())
    return None


def _answer(response: httpx.Response) -> Answer | None:
    """None if the body is no chat completion, as a proxy's error page is not."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        choice, usage = (body := response.json())["choices"][0], body.get("usage") or {}
        text = choice["message"].get("content") or ""
        text = text if isinstance(text, str) else "".join(part.get("text", "") for part in text)
        tokens = (int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
        return Answer(text.encode(errors="replace").decode(), choice.get("finish_reason") != "length", *tokens)
    return None


class _Client:
    def __init__(self, endpoint: Endpoint, key: str) -> None:
        self._endpoint, self._key, self._closed, self._resume_at = endpoint, key, threading.Event(), 0.0
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(endpoint.timeout, connect=min(endpoint.timeout, 10)),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
        )

    def close(self) -> None:
        self._closed.set()

    def _wait(self, seconds: float) -> None:
        """And for as long as the server has asked of any thread."""
        until = time.monotonic() + seconds
        while (left := max(until, self._resume_at) - time.monotonic()) > 0:
            if self._closed.wait(left):
                raise ClusterError("Another request has failed")

    def _post(self, prompt: str) -> httpx.Response | str:
        body = self._endpoint.fields | {"messages": [{"role": "user", "content": prompt}]}
        try:
            response = self._http.post(f"{self._endpoint.address}/chat/completions", json=body)
        except httpx.HTTPError as error:
            return type(error).__name__
        status = response.status_code
        if status in _ABOUT_THE_DOCUMENT:
            raise RefusedError(f"{status}: {response.text.replace(self._key or chr(0), '<KEY>')}")
        if 300 <= status < 500 and status not in (408, 409, 425, 429):
            cure = _CURES.get(status, "Check the address.").format(variable=self._endpoint.key_variable)
            raise UserError(f"{self._endpoint.address} answered with the status {status}. {cure}")
        return response

    def __call__(self, prompt: str) -> Answer:
        pauses, slowed, started, pause = iter(PAUSES), 0, time.monotonic(), 0.0
        while True:
            self._wait(pause)
            if isinstance(response := self._post(prompt), str):
                fault = response
            elif response.is_success and (answer := _answer(response)):
                return answer
            elif (asked := _retry_after(response)) is not None or response.status_code == 429:
                usual, slowed = PAUSES[min(slowed, len(PAUSES) - 1)], slowed + 1
                pause = max(usual if asked is None else asked, PAUSES[0] / 10)
                if time.monotonic() + pause - started > _LONGEST_WAIT:
                    raise ClusterError(f"{self._endpoint.address} asks us to wait for over an hour. Run again later.")
                self._resume_at = max(self._resume_at, time.monotonic() + pause)
                continue
            else:
                fault = "no chat completion" if response.is_success else f"status {response.status_code}"
            if (longest := next(pauses, None)) is None:
                raise ClusterError(f"{self._endpoint.address} failed {len(PAUSES) + 1} times, the last with {fault}")
            pause = longest * random.uniform(0.5, 1)
