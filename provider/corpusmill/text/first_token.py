"""Rewrites an ONNX classifier that reads only its first token's vector, so that its last layer skips the others."""

from collections import defaultdict

import numpy as np
import onnx
from onnx import helper, numpy_helper

_ELEMENTWISE = ("Add", "Sub", "Mul", "Div", "Pow", "Erf", "Tanh", "Relu", "Gelu")
_SLICE = {"first_token/start": 0, "first_token/end": 1, "first_token/axis": -2}


def constants_of(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    found = {one.name: one for one in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant":
            found[node.output[0]] = node.attribute[0].t
        elif node.op_type == "Identity" and node.input[0] in found:
            found[node.output[0]] = found[node.input[0]]
    return found


def _axis(node: onnx.NodeProto, default: int) -> int:
    return next((int(one.i) for one in node.attribute if one.name == "axis"), default)


def _takes_first(node: onnx.NodeProto, constants: dict[str, onnx.TensorProto]) -> bool:
    index = constants.get(node.input[1]) if node.op_type == "Gather" and _axis(node, 0) == 1 else None
    return index is not None and bool(index.data_type) and numpy_helper.to_array(index).tolist() == 0


def _treats_tokens_apart(node: onnx.NodeProto, constants: dict[str, onnx.TensorProto]) -> bool:
    ranks = [len(constants[name].dims) if name in constants else None for name in node.input]
    if node.op_type == "MatMul":
        return ranks == [None, 2]
    is_apart = node.op_type in _ELEMENTWISE or (node.op_type == "LayerNormalization" and _axis(node, -1) == -1)
    return is_apart and len(node.output) == 1 and all(rank is None or rank <= 1 for rank in ranks)


def _narrowed(graph: onnx.GraphProto, constants: dict[str, onnx.TensorProto]) -> set[str]:
    """The tensors of which only the first token is ever used, from the last normalization back to the attention."""
    readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
    narrowed, outputs = set[str](), {one.name for one in graph.output}
    for node in reversed(graph.node):
        name = node.output[0]
        is_last = node.op_type == "LayerNormalization"
        needs_first = [one.output[0] in narrowed or (is_last and _takes_first(one, constants)) for one in readers[name]]
        if needs_first and all(needs_first) and name not in outputs and _treats_tokens_apart(node, constants):
            narrowed.add(name)
        for read in node.input:
            readers[read].append(node)
    return narrowed


def skip_unread_tokens(graph: onnx.GraphProto) -> None:
    if any(one.type == one.GRAPH for node in graph.node for one in node.attribute):
        return
    constants = constants_of(graph)
    narrowed, nodes = _narrowed(graph, constants), []
    for node in graph.node:
        for index, name in enumerate(node.input if node.output[0] in narrowed else ()):
            if name and name not in narrowed and name not in constants:
                node.input[index] = f"{node.output[0]}/first_token_{index}"
                nodes.append(helper.make_node("Slice", [name, *_SLICE], [node.input[index]]))
        nodes.append(node)
    if narrowed:
        graph.ClearField("node")
        graph.node.extend(nodes)
        graph.initializer.extend(numpy_helper.from_array(np.array([at], np.int64), name) for name, at in _SLICE.items())
