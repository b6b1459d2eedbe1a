"""Hugging Face classifiers, with real weights."""

import json
import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import pyarrow as pa
import pytest
from onnx import helper, numpy_helper
from tokenizers import Tokenizer

from benchmarks.models import files_of
from corpusmill.errors import UserError
from corpusmill.extensions.exporting import exporter_python
from corpusmill.store.models import fetch_from_hub
from corpusmill.text.onnx import SequenceClassifier
from tests.support.data import write_jsonl

ENCODER = "Xenova/all-MiniLM-L6-v2"
TEXTS = {
    "sport": "The striker scored twice in the second half, and the team won the cup final.",
    "cooking": "Fry the onions in butter, add flour and stock, and simmer the sauce. " * 4,
    "endless": "The goalkeeper saved a penalty. " * 20_000,
}


def run_alone(folder, text):
    """One text, with no padding."""
    ids = Tokenizer.from_file(folder / "tokenizer.json").compile().encode(text, padding=None, truncation=None).ids
    inputs = {"input_ids": [ids], "attention_mask": [[1] * len(ids)], "token_type_ids": [[0] * len(ids)]}
    return onnxruntime.InferenceSession(folder / "model.onnx").run(None, inputs)[0][0]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    for name in ("onnx/model.onnx", "tokenizer.json", "config.json"):
        (folder / name.removeprefix("onnx/")).symlink_to(fetch_from_hub(ENCODER, name))
    return folder


@pytest.fixture(scope="module")
def topics(tmp_path_factory, encoder):
    """The real encoder, under a head that compares a text with two topics' names."""
    folder, model = tmp_path_factory.mktemp("topics"), onnx.load(encoder / "model.onnx")
    head = np.stack([run_alone(encoder, name)[0] for name in ("football match", "cooking recipe")], axis=1)
    model.graph.initializer.extend(
        [numpy_helper.from_array(head, "head"), numpy_helper.from_array(np.array(0), "first")]
    )
    hidden = model.graph.output.pop().name
    model.graph.node.append(helper.make_node("Gather", [hidden, "first"], ["cls"], axis=1))
    model.graph.node.append(helper.make_node("MatMul", ["cls", "head"], ["logits"]))
    model.graph.output.append(helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, [None, 2]))
    onnx.save(model, folder / "model.onnx")
    shutil.copy(encoder / "tokenizer.json", folder)
    config = json.loads((encoder / "config.json").read_text()) | {"id2label": {"1": "cooking", "0": "sport"}}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture(autouse=True)
def documents(mill):
    write_jsonl(mill.input / "a.jsonl", [{"id": id, "text": text} for id, text in TEXTS.items()])


def test_scores_in_batches_equal_those_of_each_text_alone(mill, topics):
    classifiers = {"topic": {"model": topics, "label": "sport", "max_tokens": 4096}}
    dataset = mill.curate(classifiers=classifiers, filter={"topic_score": {"min": 0.5}})
    rows = {row["id"]: row for row in dataset.rows("signals")}
    assert [row["topic_label"] for row in rows.values()] == ["sport", "cooking", "sport"]
    assert dataset.reasons == {"cooking": "topic_score_below_min"}
    for id in ("sport", "cooking"):
        odds = np.exp(run_alone(topics, TEXTS[id]).astype(np.float64))
        assert rows[id]["topic_score"] == pytest.approx(odds[0] / odds.sum(), abs=1e-4)
    mill.curate(classifiers={"topic": classifiers["topic"] | {"batch_size": 1}}, filter={"topic_score": {"min": 0.5}})
    assert mill.count("scores") == 0


def test_quantized_scores_are_close_and_owe_nothing_to_their_neighbours(topics, own_model_cache):
    texts = ["The striker scored.", "Fry the onions.", "Pass the ball!", "Boil two eggs."]

    def scores(quantize, some):
        files = files_of(str(topics), "text-classification", quantize)
        config = json.loads(files["config"].read_text()) | {"problem_type": "regression"}
        model = SequenceClassifier(files["model"], files["tokenizer"].read_text(), config, 512, 16, False)
        return np.concatenate([model.scores(pa.array(batch)) for batch in some])

    together, plain = scores(True, [texts]), scores(False, [texts])
    assert together.tolist() == scores(True, [[text] for text in texts]).tolist()
    assert 0 < np.abs(together - plain).max() < 0.02 * plain.max()


def test_a_gpu_is_asked_for_and_never_quietly_done_without(mill, topics):
    with pytest.raises(UserError, match="cannot use CUDA"):
        mill.curate(classifiers={"topic": {"model": topics, "gpus": 0.5}})
    assert mill.gpus == 0.5


def test_a_model_that_is_no_classifier_is_refused(mill):
    with pytest.raises(UserError, match=r"classifiers\.x: The model is not a sequence classifier"):
        mill.stages(["plan"], classifiers={"x": {"model": ENCODER, "max_tokens": 8}})


_REFERENCE = """
import json, sys
from transformers import pipeline
classify = pipeline("text-classification", sys.argv[1], top_k=None, truncation=True)
print(json.dumps([{one["label"]: one["score"] for one in found} for found in classify(json.load(sys.stdin))]))
"""


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("model", "label", "is_regression"),
    [
        ("unitary/toxic-bert", "toxic", False),
        ("cross-encoder/ms-marco-MiniLM-L6-v2", "LABEL_0", True),
    ],
)
def test_a_model_that_plan_exports_scores_as_in_transformers(mill, tmp_path, model, label, is_regression):
    rows = mill.curate(classifiers={"x": {"model": model, "label": label}}).rows("documents")
    reference = [*exporter_python(), "-c", _REFERENCE, model]
    printed = subprocess.check_output(reference, input=json.dumps([*TEXTS.values()]), cwd=tmp_path, text=True)
    scores = np.array([row["x_score"] for row in rows])
    # The pipeline puts a lone output through a sigmoid, where FineWeb-Edu's thresholds are for the output itself.
    expected = [found[label] for found in json.loads(printed)]
    assert (1 / (1 + np.exp(-scores)) if is_regression else scores) == pytest.approx(
        expected, rel=1e-3, abs=1e-4 * (not is_regression)
    )
