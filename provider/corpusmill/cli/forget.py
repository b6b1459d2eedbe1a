"""`corpusmill forget`: its lists, and what it says."""

import shlex
from pathlib import Path

from rich.console import Console
from rich.filesize import decimal

from corpusmill.engine.forgetting.run import forget
from corpusmill.errors import UserError
from corpusmill.text.urls import page_of

_NAMED = 5


def _lines(path: Path | None) -> list[str]:
    if path is None:
        return []
    try:
        lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").split("\n")]
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not text in UTF-8. Save it again as that.") from None
    if not any(lines):
        raise UserError(f"{path} is empty")
    return list(dict.fromkeys(filter(None, lines)))


def forget_listed(
    console: Console, output: str, ids: Path | None, urls: Path | None, *, purge: bool, force: bool
) -> None:
    if not (ids or urls or purge):
        raise UserError("Give --ids FILE or --urls FILE, with one on each line.")
    listed = _lines(urls)
    for url in (url for url in listed if page_of(url) is None):
        raise UserError(f"{urls}: {url[:80]!r} is not a URL")
    outcome = forget(output, _lines(ids), listed, purge=purge, force=force)
    for name, count in outcome.published.items():
        console.print(f"Published {output}/{name}, with {count:,} documents fewer.")
    if (ids or urls) and not outcome.published:
        console.print("No current data set holds any of them.")
    if unmatched := outcome.unmatched:
        named = ", ".join(repr(name[:200]) for name in unmatched[:_NAMED]) + ", …" * (len(unmatched) > _NAMED)
        console.print(
            f"Not found, of those listed: {len(unmatched):,} ({named}). Check their spelling.", style="yellow"
        )
    for failure in outcome.unread_inputs:
        console.print(f"The documents that a run dropped were not searched by URL or text: {failure}", style="yellow")
    console.print("Later runs into this output leave them and their copies out.")
    for folder in outcome.purged:
        console.print(f"Deleted {folder.files:,} files, {decimal(folder.size)}, in {folder.location}")
    if not purge:
        console.print(
            f"Their text is still in {len(outcome.holders):,} older sets and the work folder. To delete those, run: "
            f"corpusmill forget {shlex.quote(output)} --purge"
        )
