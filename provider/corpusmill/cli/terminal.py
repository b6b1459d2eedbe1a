"""The console that every command prints to."""

from typing import Any

from rich.console import Console
from rich.text import Text

from corpusmill.errors import printable


class Terminal(Console):
    """Paths and ids are printed as text: no markup, no escape codes, and no line breaks that would spoil a copy."""

    def __init__(self, **options: Any) -> None:
        super().__init__(markup=False, highlight=False, emoji=False, soft_wrap=True, **options)

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)
