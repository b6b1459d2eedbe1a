import hashlib
import json

from tests.support.data import SAMPLE


def test_results_do_not_change_behind_the_caches_back(mill):
    """If this fails, raise the version of the step whose result changed, and only then put the new digest here."""
    sections = dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity", "tokenize"], True)
    dataset = mill.curate(input=SAMPLE, max_error_rate=0.05, **sections)
    rows = [
        {name: round(value, 4) if isinstance(value, float) else value for name, value in row.items()}
        for row in dataset.rows("documents")
    ]
    results = json.dumps([rows, dataset.rows("dropped"), list(dataset.texts_and_tokens())])
    assert hashlib.sha256(results.encode()).hexdigest()[:16] == "eb312c08a96f56de"
