"""A recipe with a container stage, and that container's program."""

import json
import os
import sys
from pathlib import Path

from tests.cluster.support.settings import CLUSTER
from tests.support.gate import Gate

ROOT = Path(__file__).parents[3]
WORDS = "$(TOLD) $$ {{ ds }}"
OFF = dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity", "tokenize"], False)


def recipe(folder):
    size = {
        "image": CLUSTER["image"],
        "command": [sys.executable, __file__, str(folder / "gate"), WORDS],
        "env": {"TOLD": WORDS, "PYTHONPATH": str(ROOT)},
        "folder": str(ROOT),
        "format": "jsonl",
        "signals": "size",
        "labels": "told",
    }
    brief = {"dedup": {"exact": False}, "language": {"keep": ["en"]}, "toxicity": False}
    return {"input": folder / "in", "output": folder / "out", "containers": {"size": size}, **brief}


def main(gate, told, source, target):
    assert "AWS_SECRET_ACCESS_KEY" not in os.environ
    for file in Path(source).iterdir():
        rows = map(json.loads, file.read_bytes().splitlines())
        sizes = [{"id": row["id"], "size": len(row["text"]), "told": f"{told} {os.environ['TOLD']}"} for row in rows]
        Path(target, file.name).write_text("\n".join(map(json.dumps, sizes)))
    return Gate(gate).run()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
