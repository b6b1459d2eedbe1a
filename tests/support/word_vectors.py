"""A Model2Vec model whose words are `w0`, `w1` and so on, so that a test chooses each document's vector."""

import json

import numpy as np
from safetensors.numpy import save_file


def write_model(folder, vectors, **tensors):
    folder.mkdir(exist_ok=True)
    vocabulary = {f"w{number}": number for number in range(len(vectors))} | {"[UNK]": len(vectors)}
    model = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"}
    (folder / "tokenizer.json").write_text(
        json.dumps({"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": model})
    )
    (folder / "config.json").write_text(json.dumps({"model_type": "model2vec"}))
    table = np.vstack([vectors, np.ones(len(vectors[0]))]).astype(np.float32)
    save_file({"embeddings": table, **tensors}, folder / "model.safetensors")
    return folder


def at_angles(*degrees):
    """In one plane. 0.9 is the cosine of 25.8 degrees."""
    return [[np.cos(angle), np.sin(angle)] for angle in np.radians(degrees)]
