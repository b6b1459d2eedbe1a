"""Against public labelled data, and datatrove's decisions."""

import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpusmill.recipe.languages import language_code
from corpusmill.text.edits import REPLACEMENTS
from corpusmill.text.language import Cld2, identify_languages
from corpusmill.text.pii.find import find_pii
from tests.support.data import outside_data


def test_language_of_sentences():
    labelled = pq.read_table(outside_data("labelled/language/lingua-sentences.parquet"))
    found = identify_languages(labelled["text"].combine_chunks(), Cld2())["language"].to_pylist()
    accuracy = np.mean(np.array(found) == list(map(language_code, labelled["language"].to_pylist())))
    print(f"accuracy {accuracy:.3f}")
    assert accuracy >= 0.95


def test_pii_recall_and_precision():
    rows = list(map(json.loads, outside_data("labelled/pii/presidio-synthetic.jsonl").read_bytes().splitlines()))
    floors = dict.fromkeys(["EMAIL_ADDRESS", "IBAN_CODE", "US_SSN", "IP_ADDRESS", "CREDIT_CARD"], 0.9)
    floors["PHONE_NUMBER"] = 0.75
    edits = find_pii(pa.array([row["text"] for row in rows]), list(floors), "en")["edits"].to_pylist()
    labelled, found, right = Counter(), Counter(), Counter()
    for row, spans in zip(rows, edits, strict=True):
        labelled.update(span["type"] for span in row["spans"])
        for span in spans:
            kind = REPLACEMENTS[span["replacement"]][1:-1]
            start, end = (len(row["text"].encode()[: span[side]].decode()) for side in ("start", "end"))
            found[kind] += 1
            right[kind] += any(s["type"] == kind and s["start"] < end and start < s["end"] for s in row["spans"])
    scores = {kind: (right[kind] / labelled[kind], right[kind] / found[kind]) for kind in floors}
    print("recall and precision", scores)
    assert all(recall >= floors[kind] and precision >= 0.9 for kind, (recall, precision) in scores.items()), scores


def test_the_fineweb_rules_agree_with_datatrove(mill):
    reference = pq.read_table(outside_data("reference/fineweb-decisions.parquet"))
    corpus = pq.read_table(sorted(outside_data("corpus").glob("*.parquet")))
    pq.write_table(corpus.filter(pc.field("lang") == "en"), mill.input / "en.parquet")
    dropped = mill.curate(preset="fineweb", quality=True).dropped
    agreement = np.mean([(row["id"] not in dropped) == row["kept"] for row in reference.to_pylist()])
    print(f"agreement {agreement:.3f}")
    assert agreement >= 0.98
