"""Models in Hugging Face's layout whose logits a test chooses, word by word."""

import json

import numpy as np
import onnx
from onnx import helper, numpy_helper

_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]


def _tokenizer(words):
    vocabulary = {word: id for id, word in enumerate([*_SPECIAL, *words])}
    pieces = {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    return {
        "version": "1.0",
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {"type": "WordPiece", "vocab": vocabulary, **pieces},
    }


def write_transformer(folder, logits, other, labels=(), pool=False, **config):
    """`other` holds for unknown and special tokens. With `pool`, a text's logits are the highest of its tokens'."""
    table = np.array([*[other] * len(_SPECIAL), *logits.values()], np.float32)
    nodes = [
        helper.make_node("Gather", ["one_hot", "input_ids"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "table"], ["by_token"]),
        helper.make_node("ReduceMax", ["by_token"], ["logits"], axes=[1], keepdims=0)
        if pool
        else helper.make_node("Identity", ["by_token"], ["logits"]),
    ]
    weights = {"one_hot": np.eye(len(table), dtype=np.float32), "table": table}
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, [None, None])],
        [helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    folder.mkdir()
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), folder / "model.onnx"
    )
    (folder / "tokenizer.json").write_text(json.dumps(_tokenizer(logits)))
    (folder / "config.json").write_text(json.dumps({"id2label": dict(enumerate(labels)), **config}))
    return folder


def write_tagger(folder, **config):
    first, later, other = [0, 9, 0], [0, 0, 9], [9, 0, 0]
    words = {"Ann": first, "Zoë": first, "Lee": later, "Mül": later, "##ler": other}
    return write_transformer(folder, words, other, ["O", "B-PER", "I-PER"], **config)


def write_toxicity_model(folder, labels=("toxic", "identity_hate")):
    """To it, `vermin` is hate and `clown` an insult, and it knows no swear word."""
    words = {"vermin": [1, 1], "clown": [4, -2.3]}
    return write_transformer(folder, words, [-8, -8], labels, pool=True, problem_type="multi_label_classification")


ARPA = """\\data\\
ngram 1=5
ngram 2=3

\\1-grams:
-3\t<unk>\t0
-99\t<s>\t-0.5
-1\t</s>\t0
-1\tthe\t-0.5
-2\tcat\t-0.5

\\2-grams:
-0.25\t<s> the
-0.5\tthe cat
-0.75\tcat </s>

\\end\\
"""


def stand_in_exporter(folder, script):
    """A program in the place of the exporter's Python, which has `$task`, `$source` and `$output`."""
    program = folder / "exporter"
    program.write_text(f'#!/bin/sh\ntask=$3 source=$4 output=$5\necho $task >> "{folder}/exports"\n{script}\n')
    program.chmod(0o755)
    return str(program)


def unexported(model):
    """Turns a model's folder into one that `COPYING_EXPORT` has to turn back."""
    (model / "model.onnx").rename(model / "model.safetensors")
    (model / "tokenizer.json").rename(model / "vocab.txt")
    return model


COPYING_EXPORT = 'cp "$source/$([ $task = tokenizer ] && echo vocab.txt || echo model.safetensors)" "$output"'
