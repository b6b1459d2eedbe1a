"""Tunes a threshold with `corpusmill.run`. Editors show each `# %%` as a notebook's cell.

    EXAMPLE_DATA=/data python examples/tune_threshold.py

It reads the folder `raw` there, and writes `tuned`.
"""

# %% Measure once, with no bound.
import os
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

import corpusmill

data = Path(os.environ.get("EXAMPLE_DATA", "/data"))
# Tokens can wait until the threshold is chosen.
recipe = {"input": data / "raw", "output": data / "tuned", "tokenize": False}
measured = corpusmill.run(recipe)
print(f"No bound keeps {measured['documents']['kept']}")

# %% Each signal is a column of the documents.
words = pq.read_table(Path(measured["dataset"], "documents"), columns=["word_count"])["word_count"]
candidates = pc.quantile(words, [0.25, 0.5], interpolation="higher").to_pylist()

# %% Try the candidates. The signals are reused, and each data set is published beside the earlier ones.
for fewest in candidates:
    tried = corpusmill.run(recipe | {"filter": {"word_count": {"min": fewest}}})
    redone = [stage["name"] for stage in tried["stages"] if not stage["reused"]]
    print(f"At least {fewest} words keeps {tried['documents']['kept']}; redone: {', '.join(redone)}")
