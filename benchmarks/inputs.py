"""The outside data, and larger inputs that are made from it."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.isolation import ROOT

DATA = (ROOT / os.environ.get("CORPUSMILL_TEST_DATA", "../shared")).resolve()

ENGLISH = pc.field("lang") == "en"
WEB = pc.field("source").isin(["c4", "common-crawl", "stackexchange"])
MANUALS = ~(WEB | pc.field("source").isin(["wikipedia", "xquad"]))

_SENTENCE = re.compile(r"[^\n]*?(?:[.!?] +|[。！？।]|\n+|\Z)")
_LONG_SENTENCE_BYTES = 60
_SYLLABLES = pa.array([consonant + vowel for consonant in "bcdfghjklmnprstvwxyz" for vowel in "aeiou"])


@cache
def corpus() -> pa.Table:
    return pq.read_table(sorted((DATA / "corpus").glob("*.parquet")))


def megabytes(folder: Path) -> float:
    """Of text, in UTF-8."""
    texts = (pq.read_table(file, columns=["text"])["text"] for file in folder.glob("*.parquet"))
    return float(sum(pc.sum(pc.binary_length(text)).as_py() for text in texts) / 1e6)


def write(folder: Path, tables: Iterable[pa.Table]) -> Path:
    """`id`, `text`, and the row number that Data Prep Kit needs."""
    folder.mkdir(parents=True)
    rows = 0
    for index, table in enumerate(tables):
        ids = table["id"] if "id" in table.column_names else pa.array(np.arange(rows, rows + len(table))).cast("str")
        columns = {"id": ids, "text": table["text"], "int_id_column": np.arange(rows, rows + len(table))}
        pq.write_table(pa.table(columns), folder / f"part-{index:04}.parquet", 1000, compression="zstd")
        rows += len(table)
    return folder


def in_files(table: pa.Table, rows: int = 2200) -> Iterator[pa.Table]:
    return (table.slice(start, rows) for start in range(0, len(table), rows))


def _made_up_words(random: np.random.Generator, count: int) -> pa.Array:
    """By Zipf's law and with no end, so that n of them hold about 1.3 n^0.83 different ones. Each ends in a blank."""
    ranks, syllables = random.zipf(1.2, count), []
    while ranks.any():
        syllables.append(_SYLLABLES.take(pa.array(ranks % len(_SYLLABLES), mask=ranks == 0)).fill_null(""))
        ranks //= len(_SYLLABLES)
    return pc.binary_join_element_wise(*syllables, " ", "")


def recombined(documents: pa.Table, size: float, *, new_words: bool = False) -> Iterator[pa.Table]:
    """`size` bytes of distinct documents, in files of 25 MB.

    Each is a real one whose every sentence is replaced by a random one of the same source, language, length and ending.
    With `new_words`, each long sentence starts with a made-up word, so that the vocabulary grows as real text's does.
    """
    sentences = [[found for found in _SENTENCE.findall(text) if found] for text in documents["text"].to_pylist()]
    origins = zip(documents["source"].to_pylist(), documents["lang"].to_pylist(), strict=True)
    pools: dict[object, dict[str, None]] = {}
    slots = []
    for origin, own in zip(origins, sentences, strict=True):
        for sentence in own:
            kind = origin, len(sentence).bit_length(), re.sub(r"\w", "", sentence[-2:])
            pools.setdefault(kind, {})[sentence] = None
            slots.append(kind)
    stock = pa.array([sentence for pool in pools.values() for sentence in pool])
    number = {kind: index for index, kind in enumerate(pools)}
    sizes = np.array([len(pool) for pool in pools.values()])
    firsts = np.cumsum(sizes) - sizes
    shapes = pa.ListArray.from_arrays(np.cumsum([0, *map(len, sentences)]), pa.array([number[kind] for kind in slots]))

    random = np.random.default_rng(0)
    per_file = int(25e6 / pc.mean(pc.binary_length(documents["text"])).as_py())
    while size > 0:
        chosen = shapes.take(random.integers(len(shapes), size=per_file))
        kinds = chosen.flatten().to_numpy()
        drawn = stock.take(firsts[kinds] + random.integers(sizes[kinds]))
        if new_words:
            is_long = pc.greater(pc.binary_length(drawn), _LONG_SENTENCE_BYTES)
            drawn = pc.binary_join_element_wise(pc.if_else(is_long, _made_up_words(random, len(drawn)), ""), drawn, "")
        texts = pc.binary_join(pa.ListArray.from_arrays(chosen.offsets, drawn), "")
        ends = np.cumsum(pc.binary_length(texts).to_numpy())
        yield pa.table({"text": texts[: np.searchsorted(ends, size) + 1]})
        size -= int(ends[-1])
