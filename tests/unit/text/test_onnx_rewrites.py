import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from corpusmill.text.attention_mask import add_masks
from corpusmill.text.first_token import skip_unread_tokens
from corpusmill.text.quantization import quantize

RANDOM = np.random.default_rng(0)
TOKENS = RANDOM.normal(size=(3, 5, 16)).astype(np.float32)
LAYER = """
<ir_version: 9, opset_import: ["" : {opset}]>
layer (float[B, T, 16] tokens) => (float[B, 16] out) {{
    keys = Transpose <perm = [0, 2, 1]> (tokens)
    likeness = MatMul(tokens, keys)
    attention = Softmax(likeness)
    mixed = MatMul(attention, tokens)
    projected = MatMul(mixed, weights)
    summed = Add(projected, tokens)
    hidden = LayerNormalization(summed, gains)
    index = Constant <value = int64 {{{index}}}> ()
    taken = Gather <axis = 1> (hidden, index)
    {last}
}}
"""


def layer(opset=17, index=0, last="out = Identity(taken)"):
    model = onnx.parser.parse_model(LAYER.format(opset=opset, index=index, last=last))
    values = {"weights": RANDOM.normal(size=(16, 16)), "gains": np.ones(16)}
    model.graph.initializer.extend(numpy_helper.from_array(one.astype("f4"), name) for name, one in values.items())
    return model


def run(model, tokens=TOKENS):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"tokens": tokens})[0]


@pytest.mark.parametrize(
    ("settings", "sliced"),
    [
        ({}, ["mixed", "tokens"]),
        ({"index": 1}, []),
        ({"last": "mean = ReduceMean <axes = [1], keepdims = 0> (hidden) out = Add(taken, mean)"}, []),
    ],
)
def test_tokens_are_skipped_only_where_nothing_reads_them(settings, sliced):
    before = run(model := layer(**settings))
    skip_unread_tokens(model.graph)
    assert [node.input[0] for node in model.graph.node if node.op_type == "Slice"] == sliced
    assert run(model) == pytest.approx(before, abs=1e-5)


@pytest.mark.parametrize("opset", [17, 18])
def test_a_quantized_text_is_unmoved_by_a_loud_neighbour(opset):
    before = run(model := layer(opset))
    quantize(model)
    assert "weights" not in [one.name for one in model.graph.initializer]
    assert 0 < np.abs(run(model) - before).max() < 0.1
    assert run(model, np.stack([TOKENS[0], TOKENS[1] * 1000]))[0].tolist() == run(model, TOKENS[:1])[0].tolist()


@pytest.mark.parametrize(("low", "expansions"), [(-3.4e38, 0), (-1.0, 1)])
def test_a_mask_is_added_only_where_that_gives_the_same(low, expansions):
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["" : 18]>
        masked (float[B, T, 16] tokens) => (float[B, T, 16] out) {{
            low = Constant <value = float {{{low}}}> ()
            mask = Constant <value = int64[16] {{{", ".join("01" * 8)}}}> ()
            shape = Shape(tokens)
            expanded = Expand(mask, shape)
            is_masked = Cast <to = 9> (expanded)
            scores = Where(is_masked, low, tokens)
            out = Softmax(scores)
        }}""")
    before = run(model)
    add_masks(model.graph)
    assert [node.op_type for node in model.graph.node].count("Expand") == expansions
    assert run(model).tolist() == before.tolist()
