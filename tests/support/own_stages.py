"""Stages written into a folder beside a recipe, and what a new process would do for them."""

import importlib
import sys
import textwrap

from corpusmill.extensions import user_code

_HEAD = "from pathlib import Path\nimport pyarrow.compute as pc\nfrom corpusmill import stage\n"


class Code:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def write(self, source, module="mine"):
        (self.folder / f"{module}.py").write_text(_HEAD + textwrap.dedent(source))
        self.forget()

    def use(self, function, **keys):
        return {"use": f"mine:{function}", "folder": str(self.folder), **keys}

    def forget(self):
        """Every job has new processes, and the stand-in for Ray has not."""
        for file in self.folder.glob("*.py"):
            sys.modules.pop(file.stem, None)
        user_code.load.cache_clear()
        user_code.code_of.cache_clear()
        importlib.invalidate_caches()
