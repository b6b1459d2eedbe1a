"""What the two ways to ask a model share."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Answer:
    text: str
    is_whole: bool
    prompt_tokens: int
    answer_tokens: int


class RefusedError(Exception):
    """Of one document, as when it is too long for the model. The message may quote it."""


class Asker(Protocol):
    def __call__(self, prompt: str) -> Answer:
        """From many threads at once."""

    def close(self) -> None:
        """Ends the pauses of requests that wait for another try."""
