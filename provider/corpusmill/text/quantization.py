"""Rewrites an ONNX model so that it multiplies by its weights in 8-bit integers.

ONNX Runtime's `quantize_dynamic` scales all of a batch's activations by one number, so a text's score would depend on
its neighbours. Here each token has a scale of its own, as in LLM.int8() (Dettmers et al. 2022).
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from corpusmill.errors import UserError
from corpusmill.text.arrays import Array

# Without VNNI, x86 adds two products in 16 bits. 2 * 255 * 64 fits, so every processor gets the same sums.
_LARGEST_WEIGHT = 64
_LARGEST_ACTIVATION = 127
_OPERATORS = "com.microsoft"
_STEP, _ZERO, _TINY, _LAST_AXIS = (f"int8/{name}" for name in ("step", "zero", "tiny", "last_axis"))


def _quantized_weights(name: str, weights: Array) -> list[onnx.TensorProto]:
    scales = np.maximum(np.abs(weights).max(axis=0), 1e-30) / np.float32(_LARGEST_WEIGHT)
    integers = np.rint(weights / scales).astype(np.int8)
    return [numpy_helper.from_array(integers, f"{name}/int8"), numpy_helper.from_array(scales, f"{name}/scales")]


def _quantize_tokens(name: str, opset: int) -> list[onnx.NodeProto]:
    sizes, largest, scales, unit = (f"{name}/{part}" for part in ("sizes", "largest", "scales", "unit"))
    return [
        helper.make_node("Abs", [name], [sizes]),
        helper.make_node("ReduceMax", [sizes, _LAST_AXIS], [largest])
        if opset >= 18
        else helper.make_node("ReduceMax", [sizes], [largest], axes=[-1]),
        helper.make_node("Max", [largest, _TINY], [scales]),
        helper.make_node("Div", [name, scales], [unit]),
        helper.make_node("QuantizeLinear", [unit, _STEP, _ZERO], [f"{name}/uint8"]),
    ]


def _multiply(tokens: str, weights: str, output: str) -> list[onnx.NodeProto]:
    inputs = [f"{tokens}/uint8", f"{weights}/int8", _STEP, f"{weights}/scales", _ZERO]
    return [
        helper.make_node("MatMulIntegerToFloat", inputs, [f"{output}/unscaled"], domain=_OPERATORS),
        helper.make_node("Mul", [f"{output}/unscaled", f"{tokens}/scales"], [output]),
    ]


def _names_read(graph: onnx.GraphProto) -> set[str]:
    inner = (one.g for node in graph.node for one in node.attribute if one.type == onnx.AttributeProto.GRAPH)
    return {name for node in graph.node for name in node.input}.union(*map(_names_read, inner))


def quantize(model: onnx.ModelProto) -> None:
    """A model without 32-bit weights stays as it is."""
    graph, opsets = model.graph, {one.domain: one.version for one in model.opset_import}
    matrices = {one.name: one for one in graph.initializer if len(one.dims) == 2 and one.data_type == one.FLOAT}
    if any(one.data_location == one.EXTERNAL for one in graph.initializer):
        raise UserError("The model has to be one file, and its weights are in another")
    nodes, weights, inputs = [], dict[str, None](), set()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in matrices:
            nodes.append(node)
            continue
        if node.input[0] not in inputs:
            nodes += _quantize_tokens(node.input[0], opsets.get("", 0))
        nodes += _multiply(node.input[0], node.input[1], node.output[0])
        inputs.add(node.input[0])
        weights[node.input[1]] = None
    if not weights:
        return
    graph.ClearField("node")
    graph.node.extend(nodes)
    for name in weights:
        graph.initializer.extend(_quantized_weights(name, numpy_helper.to_array(matrices[name])))
    constants = {_STEP: np.float32(1 / _LARGEST_ACTIVATION), _ZERO: np.uint8(128), _TINY: np.float32(1e-30)}
    graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items())
    graph.initializer.append(numpy_helper.from_array(np.array([-1], np.int64), _LAST_AXIS))
    needed = _names_read(graph) | {one.name for one in (*graph.input, *graph.output)}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed:
            del graph.initializer[index]
    if _OPERATORS not in opsets:
        model.opset_import.append(helper.make_opsetid(_OPERATORS, 1))
