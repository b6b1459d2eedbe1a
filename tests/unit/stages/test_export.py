"""Exporting and quantizing, with a stand-in for the exporter. `tests/accuracy/test_onnx.py` runs the real one."""

import sys

import pyarrow as pa
import pytest
from onnxruntime.quantization import quantize_dynamic

from corpusmill.errors import UserError
from corpusmill.extensions.hub_models import onnx_files
from corpusmill.text.onnx import SequenceClassifier
from tests.support.data import write_jsonl
from tests.support.tiny_models import COPYING_EXPORT, stand_in_exporter, unexported, write_toxicity_model

pytestmark = pytest.mark.usefixtures("own_model_cache")


@pytest.fixture
def model(mill, tmp_path):
    write_jsonl(mill.input / "a.jsonl", ["You clown.", "Good day."])
    return unexported(write_toxicity_model(tmp_path / "model"))


def test_a_model_is_exported_once_and_again_when_its_weights_change(mill, model, tmp_path, monkeypatch):
    monkeypatch.setenv("CORPUSMILL_EXPORT_PYTHON", stand_in_exporter(tmp_path, COPYING_EXPORT))
    for quantize in (False, True):
        rows = mill.curate(classifiers={"x": {"model": model, "label": "toxic", "quantize": quantize}}).rows(
            "documents"
        )
        assert [row["x_score"] for row in rows] == pytest.approx([0.982, 0.0003], abs=1e-4)
        assert mill.count("scores") == 1
    assert (tmp_path / "exports").read_text().split() == ["tokenizer", "text-classification"]
    (model / "model.safetensors").write_text("other weights")
    onnx_files(str(model), "text-classification")
    assert (tmp_path / "exports").read_text().split()[2:] == ["text-classification"]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ('echo half > "$output"; echo "ValueError: no such architecture."; echo bye; exit 1', "no such architecture"),
        ("kill -9 $$", "probably for lack of memory"),
        ("true", "It ended with status 0"),
    ],
)
def test_a_failed_export_says_why_and_is_not_kept(mill, model, tmp_path, monkeypatch, script, said):
    monkeypatch.setenv("CORPUSMILL_EXPORT_PYTHON", stand_in_exporter(tmp_path, script))
    with pytest.raises(UserError, match=rf"classifiers.x: .* The export failed.*{said}\. The log is .*export.log"):
        mill.stages(["plan"], classifiers={"x": {"model": model}})
    stand_in_exporter(tmp_path, COPYING_EXPORT)
    assert len(mill.curate(classifiers={"x": {"model": model}}).documents) == 2


def test_plan_says_so_if_the_result_has_nowhere_to_go(mill, model, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HOME", str(model / "config.json"))
    with pytest.raises(UserError, match=r"cannot be made: Not a directory\. HF_HOME"):
        mill.stages(["plan"], classifiers={"x": {"model": model}})


def test_plan_names_the_extra_that_is_missing(mill, model, monkeypatch):
    monkeypatch.delenv("CORPUSMILL_EXPORT_PYTHON", raising=False)
    monkeypatch.setitem(sys.modules, "uv", None)
    with pytest.raises(UserError, match=r"has no tokenizer.json. .*corpusmill\[export\]"):
        mill.stages(["plan"], classifiers={"x": {"model": model}})


def test_a_model_that_scales_whole_batches_gets_each_text_alone(tmp_path):
    folder = write_toxicity_model(tmp_path / "model")
    quantize_dynamic(folder / "model.onnx", folder / "dynamic.onnx", ["MatMul"])
    for name, batches in (("model.onnx", [[0, 1]]), ("dynamic.onnx", [[0], [1]])):
        model = SequenceClassifier(folder / name, (folder / "tokenizer.json").read_text(), {}, 512, 16, False)
        assert list(model._batches(model._encode(pa.array(["clown", "day"])))) == batches
