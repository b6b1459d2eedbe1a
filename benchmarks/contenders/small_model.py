"""Trains one small GPT on equal tokens of each of two texts, and measures its loss on others. It runs in PyTorch."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
import torch

from benchmarks.contenders.protocol import Work, column, serve

SEEDS = (0, 1, 2)
_VOCABULARY, _WIDTH, _LAYERS, _CONTEXT, _BATCH = 2048, 96, 2, 64, 16


def _tokenizer(texts: list[str]) -> Any:
    library: Any = tokenizers
    tokenizer = library.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(texts, _VOCABULARY, special_tokens=["<end>"], show_progress=False)
    return tokenizer


def _rows(tokenizer: Any, texts: list[str]) -> Any:
    ids = np.concatenate([[*one.ids, 0] for one in tokenizer.encode_batch(texts)])
    return torch.from_numpy(ids[: len(ids) - len(ids) % (_CONTEXT + 1)].reshape(-1, _CONTEXT + 1))


def _model() -> Any:
    layer = torch.nn.TransformerEncoderLayer(_WIDTH, 4, 4 * _WIDTH, 0, "gelu", batch_first=True, norm_first=True)
    parts = {
        "tokens": torch.nn.Embedding(_VOCABULARY, _WIDTH),
        "places": torch.nn.Embedding(_CONTEXT, _WIDTH),
        "layers": torch.nn.TransformerEncoder(layer, _LAYERS, torch.nn.LayerNorm(_WIDTH), enable_nested_tensor=False),
    }
    model = torch.nn.ModuleDict(parts)
    for weights in (one for one in model.parameters() if one.ndim == 2):
        torch.nn.init.normal_(weights, std=0.02)
    return model


def _loss(model: Any, rows: Any) -> Any:
    mask = torch.nn.Transformer.generate_square_subsequent_mask(_CONTEXT)
    hidden = model.layers(model.tokens(rows[:, :-1]) + model.places.weight, mask, is_causal=True)
    return torch.nn.functional.cross_entropy((hidden @ model.tokens.weight.T).flatten(0, 1), rows[:, 1:].flatten())


def _trained(rows: Any, steps: int, seed: int) -> Any:
    """One pass over rows that are drawn at random, so no token is seen twice."""
    assert len(rows) >= steps * _BATCH, "the text has too few tokens"
    torch.manual_seed(seed)
    model = _model()
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, steps, pct_start=0.1)
    for batch in torch.randperm(len(rows))[: steps * _BATCH].split(_BATCH):
        optimizer.zero_grad()
        _loss(model, rows[batch]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
    return model


def losses(folder: Path, output: Path) -> Work:
    """`folder` has `train/NAME` and `held_out/NAME`, and the number of tokens to train on."""
    train, held_out = (
        {own.name: column(own, "text").to_pylist() for own in sorted((folder / use).iterdir())}
        for use in ("train", "held_out")
    )

    def work() -> Any:
        torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
        # From both texts, so that it favours neither.
        tokenizer = _tokenizer([text for own in train.values() for text in own[:: math.ceil(len(own) / 1000)]])
        tests = {name: _rows(tokenizer, texts) for name, texts in held_out.items()}
        steps, found = int((folder / "tokens").read_text()) // (_BATCH * _CONTEXT), []
        for name, rows in ((name, _rows(tokenizer, texts)) for name, texts in train.items()):
            for model in (_trained(rows, steps, seed) for seed in SEEDS):
                with torch.no_grad():
                    for test, own in tests.items():
                        loss = sum(_loss(model, some).item() * len(some) for some in own.split(64)) / len(own)
                        found.append([name, test, loss])
        return found

    return work


if __name__ == "__main__":
    serve(losses)
