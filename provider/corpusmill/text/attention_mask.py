"""Rewrites DistilBERT's mask, which is expanded and selected from in each layer, into the sum that BERT uses."""

from collections import Counter

import numpy as np
import onnx
from onnx import helper, numpy_helper

from corpusmill.text.first_token import constants_of

_ZERO = "attention_mask/zero"
# To a softmax, anything plus this is as good as this.
_VERY_LOW = -1e30


def add_masks(graph: onnx.GraphProto) -> None:
    """`Where(Cast(Expand(mask, Shape(scores))), low, scores)` becomes `scores + Where(Cast(mask), low, 0)`."""
    constants, makers = constants_of(graph), {node.output[0]: node for node in graph.node}
    readers, nodes = Counter(name for node in graph.node for name in node.input), []

    def made_by(kind: str, node: onnx.NodeProto | None, index: int) -> onnx.NodeProto | None:
        maker = makers.get(node.input[index]) if node else None
        return maker if maker and maker.op_type == kind and readers[maker.output[0]] == 1 else None

    for node in graph.node:
        where = made_by("Where", node if node.op_type == "Softmax" else None, 0)
        expand = made_by("Expand", made_by("Cast", where, 0), 0)
        shape, low = made_by("Shape", expand, 1), constants.get(where.input[1]) if where else None
        is_low = low and low.data_type == low.FLOAT and numpy_helper.to_array(low).max() < _VERY_LOW
        if where and expand and shape and is_low and shape.input[0] == where.input[2]:
            scores, where.input[2] = where.input[2], _ZERO
            expand.op_type = "Identity"
            del expand.input[1]
            node.input[0] = f"{where.output[0]}/added"
            nodes.append(helper.make_node("Add", [scores, where.output[0]], [node.input[0]]))
        nodes.append(node)
    if len(nodes) > len(graph.node):
        graph.ClearField("node")
        graph.node.extend(nodes)
        graph.initializer.append(numpy_helper.from_array(np.zeros((), np.float32), _ZERO))
