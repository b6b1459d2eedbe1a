"""What `record.py` has kept of each release."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent / "releases"
RECORDED_AT = Path("/srv/corpusmill")
"""Where the sample lies while a release runs it. Outputs hold absolute paths, and this one names nobody's machine."""
DATE = "2026-12-01"


@dataclass(frozen=True)
class Release:
    folder: Path

    def read(self, name):
        return json.loads((self.folder / name).read_text(encoding="utf-8"))

    def copy_sample(self, to):
        """With the release's outputs. Only work files learn of the move, since `clean` follows their paths."""
        shutil.copytree(self.folder / "sample", to)
        for file in to.glob("*/work/*/*.json"):
            file.write_bytes(file.read_bytes().replace(bytes(RECORDED_AT), bytes(to)))
        return to


RELEASES = [Release(folder) for folder in sorted(FOLDER.glob("*/"))]
