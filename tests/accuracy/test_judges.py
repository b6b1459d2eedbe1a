"""The real models, quantized, on the labels that their settings were not chosen on."""

import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy.pii import Labelled, recall_and_precision
from benchmarks.models import comments, files_of
from corpusmill.extensions.models import name_tagger
from corpusmill.stages.annotate.toxicity import transformer_toxicity
from tests.support.data import outside_data

pytestmark = pytest.mark.thorough


def test_toxic_bert_ranks_comments():
    outside_data("labelled/hap/surge-toxicity.jsonl")
    rows, files = comments("surge-toxicity.jsonl")[1::2], files_of("unitary/toxic-bert", "text-classification", True)
    found = transformer_toxicity(pa.RecordBatch.from_pylist(rows), "toxic", "identity_hate", **files)
    assert roc_auc_score([row["label"] for row in rows], found["toxicity_score"]) > 0.93


def test_a_token_classifier_finds_names():
    outside_data("labelled/pii/presidio-synthetic.jsonl")
    every, tagger = Labelled.read(), name_tagger(**files_of("dslim/bert-base-NER", "token-classification", True))
    held_out = Labelled(every.texts[1::2], every.spans[1::2])
    recall, precision = recall_and_precision(held_out, held_out.ours(tagger), "PERSON")
    assert recall > 0.88 and precision > 0.85
