"""An Airflow DAG in the manner of FineWeb-Edu: a language model labels a sample, and a small model learns from that.

The small one then scores every document, and the best tenth is kept. Copy this into your DAGs folder, put your files
into the folder `raw` of DATA, and set LLM_ENDPOINT and LLM_MODEL. A key goes into OPENAI_API_KEY.
"""

import os
import subprocess
import sys
from pathlib import Path

from airflow.sdk import DAG, task

from corpusmill.airflow import CurationTaskGroup

DATA = Path(os.environ.get("EXAMPLE_DATA", "/data"))
MODEL = DATA / "edu.bin"
PROMPT = """Here is the start of a document.

{text}

How much would a school pupil learn from it? Answer with one number, from 0 for nothing to 5 for a great deal."""
TEACHER = {
    "kind": "llm",
    "endpoint": os.environ.get("LLM_ENDPOINT", "http://127.0.0.1:8080/v1"),
    "model": os.environ.get("LLM_MODEL", "my-model"),
    "prompt": PROMPT,
    "labels": ["0", "1", "2", "3", "4", "5"],
    "constrain": True,
    "sample": int(os.environ.get("EXAMPLE_SAMPLE", "5000")),
    "max_characters": 2000,
}
# With one work folder, the second run takes over all that the first did before its classifier.
COMMON = {"input": DATA / "raw", "work": DATA / "work", "language": {"keep": ["en"]}}
LABEL = COMMON | {"output": DATA / "labelled", "classifiers": {"edu": TEACHER}, "tokenize": False}
KEEP = COMMON | {
    "output": DATA / "best",
    "classifiers": {"edu": {"model": MODEL, "mean_label": True}},
    "filter": {"edu_score": {"top": 0.1}},
}

with DAG("label_and_distil"):

    @task
    def distil() -> None:
        command = [Path(sys.executable).with_name("corpusmill"), "distil", DATA / "labelled", "edu", "--to", MODEL]
        subprocess.run(list(map(str, command)), check=True)

    CurationTaskGroup("labelling", recipe=LABEL) >> distil() >> CurationTaskGroup("keeping", recipe=KEEP)
