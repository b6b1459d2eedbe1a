"""Listing a folder on disk. Arrow's own walk follows a loop of links, and leaves a dangling link out in silence."""

import os
import re
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from corpusmill.errors import UserError
from corpusmill.store.patterns import Match

SAME_FILE = "same_file"


def is_hidden(name: str) -> bool:
    """Word keeps a file that starts with `~$` beside each open document."""
    return any(step.startswith((".", "_", "~$")) for step in name.split("/"))


def _status(entry: os.DirEntry[str], match: Match) -> os.stat_result | None:
    if re.search("[\udc80-\udcff]", entry.name):
        raise UserError(f"The name of {os.fsencode(entry.path)!r} is not in UTF-8. Rename it.")
    try:
        return entry.stat()
    except OSError:
        if not entry.is_symlink():
            # A writer's temporary file may be gone by now.
            if os.path.lexists(entry.path) or not entry.name.startswith((".", "_")):
                raise
        elif match.is_whole and not entry.name.startswith("."):
            # As when a disk is not mounted.
            raise UserError(f"{entry.path} is a link to {Path(entry.path).readlink()}, which does not exist") from None
    return None


def walk(root: str, start: Match, leave_out: Collection[str]) -> Iterator[tuple[str, os.stat_result | str]]:
    """Each matching file's path below `root`, with its status or the reason why it cannot be read.

    `leave_out` are real paths of folders. Links come last, so that a folder is known by its own name if it has one.
    """
    pending = deque([("", start)])
    seen: set[tuple[str, Match, bool]] = set()
    while pending:
        folder, match = pending.popleft()
        real = os.path.realpath(f"{root}/{folder}")
        if folder and any(f"{real}/".startswith(f"{ours}/") for ours in leave_out):
            continue
        # What a hidden folder holds is not read, so a link that shows it is no repeat.
        if (visit := (real, match, is_hidden(folder))) in seen:
            yield folder.removesuffix("/"), SAME_FILE
            continue
        seen.add(visit)
        with os.scandir(f"{root}/{folder}") as entries:
            ordered = sorted(entries, key=lambda entry: entry.name)
        for entry in ordered:
            name, inner = folder + entry.name, match.after(entry.name)
            if not inner.reached or not (status := _status(entry, inner)):
                continue
            if S_ISDIR(status.st_mode):
                (pending.append if entry.is_symlink() else pending.appendleft)((f"{name}/", inner))
            elif inner.is_whole:
                yield name, status if S_ISREG(status.st_mode) else "not_a_file"
