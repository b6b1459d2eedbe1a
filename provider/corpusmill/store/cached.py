"""Reading the input through a cache's mount. Files are listed and named at their source, so no result changes."""

import json
import os
from contextlib import suppress

from corpusmill.recipe.fluid import CACHED_VARIABLE, below
from corpusmill.store.files import ListedFile, stat

# Stores round the time of a file differently.
_SLACK_NANOSECONDS = 10**9


def cached_copy(file: ListedFile) -> str | None:
    """None also if the cache has not seen the file's last change, or its mount is broken."""
    for source, folder in json.loads(os.environ.get(CACHED_VARIABLE, "{}")).items():
        with suppress(OSError):
            copy = None if (rest := below(source, file.location)) is None else stat(folder + rest)
            if copy and copy.size == file.size and copy.modified > file.modified - _SLACK_NANOSECONDS:
                return copy.location
    return None
