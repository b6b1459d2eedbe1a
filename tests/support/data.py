"""Inputs for tests, and readers of what a run publishes."""

import json
import os
import random
import struct
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from corpusmill.recipe.bundled import demo_recipe

ROOT = Path(__file__).parents[2]
SAMPLE = demo_recipe().parent / "sample"
ARTICLES = {
    record["id"]: record["text"] for record in map(json.loads, (SAMPLE / "1-articles.jsonl").read_bytes().splitlines())
}
DEMO_COUNTS = {"read": 40, "kept": 29, "dropped": 10, "errors": 1}


def need(available, reason):
    if not available:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def outside_data(name):
    path = (ROOT / os.environ.get("CORPUSMILL_TEST_DATA", "../shared")).resolve() / name
    need(path.exists(), f"{path} is missing; set CORPUSMILL_TEST_DATA to the folder of outside test data")
    return path


def words(seed, count=200):
    generator = random.Random(seed)
    return ["".join(generator.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(count)]


def prose(seed, count=200):
    return " ".join(words(seed, count))


def write_jsonl(path, records):
    """A string stands for a record with that text and no id."""
    path.parent.mkdir(parents=True, exist_ok=True)
    records = [{"text": record} if isinstance(record, str) else record for record in records]
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
    return path


def read_megatron(stem):
    """Written from the format's description, sharing nothing with the writer."""
    index = stem.with_suffix(".idx").read_bytes()
    magic, version, code, count, boundaries = struct.unpack_from("<9sQBQQ", index)
    assert (magic, version, boundaries, len(index)) == (b"MMIDIDX\0\0", 1, count + 1, 42 + 20 * count)
    lengths = np.frombuffer(index, "<i4", count, 34)
    offsets = np.frombuffer(index, "<i8", count, 34 + 4 * count)
    assert np.frombuffer(index, "<i8", boundaries, 34 + 12 * count).tolist() == list(range(count + 1))
    data, dtype = stem.with_suffix(".bin").read_bytes(), np.dtype({8: "<u2", 4: "<i4"}[code])
    assert len(data) == lengths.sum() * dtype.itemsize
    return [
        np.frombuffer(data, dtype, length, offset).tolist() for length, offset in zip(lengths, offsets, strict=True)
    ]


class Dataset:
    def __init__(self, output, path=None):
        self.path = path or output / json.loads((output / "latest.json").read_text())["dataset"]
        self.report = json.loads((self.path / "report.json").read_text())

    def rows(self, folder):
        return pq.read_table(self.path / folder).to_pylist() if (self.path / folder).exists() else []

    @property
    def documents(self):
        return {row["id"]: row for row in self.rows("documents")}

    @property
    def dropped(self):
        return {row["id"]: row for row in self.rows("dropped")}

    @property
    def reasons(self):
        return {id: row["reason"] for id, row in self.dropped.items()}

    def texts_and_tokens(self):
        for file in sorted(self.path.glob("documents/*/*.parquet")):
            language = file.parent.name.removeprefix("language=")
            texts = pq.ParquetFile(file).read(["text"])["text"].to_pylist()
            yield from zip(texts, read_megatron(self.path / "tokens" / language / file.stem), strict=True)

    def mix(self, split="train"):
        """Each row of the split, with its `ids` and its `mask`, and the lengths of all sequences."""
        rows, lengths = [], []
        for file in sorted(self.path.glob(f"mix/{split}/*.parquet")):
            sequences, own = read_megatron(file), pq.read_table(file).to_pylist()
            ids, ends = np.concatenate(sequences), np.cumsum([row["tokens"] for row in own])
            mask = (
                np.fromfile(file.with_suffix(".mask"), np.uint8) if file.with_suffix(".mask").exists() else ids * 0 + 1
            )
            assert ends[-1] == len(ids) == len(mask)
            for row, end in zip(own, ends, strict=True):
                rows.append(
                    row
                    | {"ids": ids[end - row["tokens"] : end].tolist(), "mask": mask[end - row["tokens"] : end].tolist()}
                )
            lengths += map(len, sequences)
        return rows, lengths

    def content(self):
        files = (file for file in sorted(self.path.rglob("*")) if file.is_file() and file.stem != "report")
        return {str(file.relative_to(self.path)): file.read_bytes() for file in files}


def chat(*contents, **fields):
    """The user and the assistant take turns."""
    return {
        "messages": [{"role": ("user", "assistant")[n % 2], "content": one} for n, one in enumerate(contents)],
        **fields,
    }


def byte_tokenizer(folder, **config):
    """Each byte is a token, so that a test can read tokens as text. It has ChatML's special tokens."""
    from tokenizers import Tokenizer

    model = {
        "type": "BPE",
        "vocab": {f"<0x{byte:02X}>": byte for byte in range(256)},
        "merges": [],
        "byte_fallback": True,
    }
    tokenizer = Tokenizer.from_str(json.dumps({"version": "1.0", "model": model}))
    tokenizer.add_special_tokens(specials := ["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    folder.mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return lambda ids: b"".join(bytes([id]) if id < 256 else specials[id - 256].encode() for id in ids).decode()
