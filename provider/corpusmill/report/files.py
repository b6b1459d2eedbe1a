"""The files in which a data set tells about itself."""

import hashlib
import json
from typing import Any

REPORT = "report.json"
PAGE = "report.html"
EXAMPLES = "examples.json"


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def parse_examples(content: bytes | None) -> list[dict[str, Any]] | None:
    return json.loads(content)["examples"] if content else None
