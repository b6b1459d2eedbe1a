"""English that the word splitter was not developed on: this machine's manual pages of commands."""

import os
import re
import subprocess
from itertools import groupby
from pathlib import Path

import pyarrow as pa

_MOST_OF_A_FAMILY = 20


def manual_pages() -> pa.Table:
    """Rendered with a paragraph to a line, as text that is taken from a web page is."""
    files = sorted(file for file in Path("/usr/share/man").glob("man[18]/*") if not file.is_symlink())
    # One tool can have thousands of pages from one template.
    families = (list(family) for _, family in groupby(files, lambda file: re.split("[-_.]", file.name)[0]))
    texts = {}
    for file in (file for family in families for file in family[:_MOST_OF_A_FAMILY]):
        environment = {**os.environ, "MANWIDTH": "5000", "LC_ALL": "C.UTF-8"}
        page = subprocess.run(["man", "--nh", "--nj", "-l", file], env=environment, capture_output=True, check=False)
        lines = (" ".join(line.split()) for line in page.stdout.decode().splitlines())
        if text := "\n".join(filter(None, lines)):
            texts[file.name] = text
    if len(texts) < 100:
        raise RuntimeError("This needs man, and at least 100 pages in /usr/share/man/man1 and man8")
    return pa.table({"id": list(texts), "text": list(texts.values())})
