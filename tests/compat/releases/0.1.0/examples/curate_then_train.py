"""Two Airflow DAGs joined by an asset: whenever `curate` publishes a data set, `train` runs on it.

Copy it into your DAGs folder, put text files into the folder `raw` of DATA, unpause both DAGs and trigger `curate`.
"""

import os
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Asset, task

from corpusmill.airflow import CurationTaskGroup

DATA = Path(os.environ.get("EXAMPLE_DATA", "/data"))
OUTPUT = str(DATA / "curated")
# For text that is clean already, so that it only has to be tokenized. Each section that you leave out is on.
RECIPE = {
    "input": DATA / "raw",
    "output": OUTPUT,
    **dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity"], False),
    "tokenize": {"tokenizer": "openai-community/gpt2", "format": "megatron"},
}

with DAG("curate"):
    CurationTaskGroup("corpus", recipe=RECIPE)

# The asset is the recipe's output.
with DAG("train", schedule=[Asset(OUTPUT)]):

    @task
    def train(triggering_asset_events: Any = None) -> list[str]:
        """Put your trainer here. A published data set never changes, so a later curation cannot disturb it."""
        newest = max(triggering_asset_events[Asset(OUTPUT)], key=lambda event: event.timestamp).extra
        prefixes = [str(file.with_suffix("")) for file in sorted(Path(newest["dataset"]).glob("tokens/*/*.bin"))]
        print(f"{newest['tokens']:,} tokens are ready: --data-path", *prefixes)
        return prefixes

    train()
