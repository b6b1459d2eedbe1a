"""Runs a recipe's stages on a table of documents, in this process."""

import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchmarks.contenders.corpusmill import stages
from benchmarks.contenders.protocol import column
from benchmarks.inputs import write


def reasons(documents: pa.Table, **settings: Any) -> dict[str, str]:
    """Why each dropped document was dropped."""
    with tempfile.TemporaryDirectory() as folder:
        results = dict(stages(write(Path(folder, "in"), [documents]), Path(folder, "out"), **settings))
        dropped = Path(results["publish"]["dataset"], "dropped")
        return dict(zip(column(dropped, "id").to_pylist(), column(dropped, "reason").to_pylist(), strict=True))
