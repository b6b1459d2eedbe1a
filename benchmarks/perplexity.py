"""The signal `perplexity` beside KenLM's and `transformers`' own figures, and what it costs."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import kenlm
import numpy as np
import pyarrow as pa
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from benchmarks.bench import Bench
from benchmarks.models import files_of, hours_per_gigabyte, in_transformers, timed, web_pages
from benchmarks.tables import table
from corpusmill.extensions.transformers import load_transformer
from corpusmill.text.perplexity import CausalModel, NgramModel, normalized

_BACKOFF = 0.4


def write_arpa(path: Path, sentences: Iterable[Sequence[str]], order: int = 5) -> Path:
    """With a fixed backoff, since KenLM's Python package cannot train. It is as costly to query as a good model."""
    counts: list[Counter[tuple[str, ...]]] = [Counter() for _ in range(order + 1)]
    for words in (("<s>", *sentence, "</s>") for sentence in sentences):
        for size, own in enumerate(counts):
            own.update(words[start : start + size] for start in range(len(words) - size + 1))
    counts[1]["<unk>",] += 1
    lines = ["\\data\\", *(f"ngram {size}={len(counts[size])}" for size in range(1, order + 1))]
    for size in range(1, order + 1):
        lines += ["", f"\\{size}-grams:"]
        backoff = f"\t{math.log10(_BACKOFF):.4f}" if size < order else ""
        for gram, count in counts[size].items():
            share = (1 - _BACKOFF) * count / counts[size - 1][gram[:-1]]
            lines.append(f"{math.log10(share):.4f}\t{' '.join(gram)}{backoff}")
    path.write_text("\n".join([*lines, "", "\\end\\", ""]), encoding="utf-8")
    return path


def _row(name: str, model: NgramModel | CausalModel, texts: pa.Array, expected: Sequence[float]) -> list[object]:
    found, seconds = timed(model.perplexities, texts)
    gap = np.abs(found.to_numpy() / expected - 1).max()
    return [name, len(texts), f"{gap:.4%}", hours_per_gigabyte(seconds, texts)]


def _ngram_rows(folder: Path) -> Iterator[list[object]]:
    """Each page is one line, since that is what KenLM's `perplexity` takes."""
    pages = [" ".join(page.split()) for page in web_pages(2000).to_pylist()]
    known, texts = pages[::4], pages[1::2]
    words = write_arpa(folder / "words.arpa", map(str.split, known))
    expected = list(map(kenlm.Model(str(words)).perplexity, texts))
    yield _row("KenLM, 5-grams of words", NgramModel(words, None), pa.array(texts), expected)
    with (vocabulary := folder / "sp.model").open("wb") as file:
        options: dict[str, Any] = {"vocab_size": 4000, "minloglevel": 2, "num_threads": 1}
        SentencePieceTrainer.train(sentence_iterator=map(normalized, known), model_writer=file, **options)
    cut = SentencePieceProcessor(model_file=str(vocabulary)).encode_as_pieces
    pieces = write_arpa(folder / "pieces.arpa", (cut(normalized(text)) for text in known))
    reference = kenlm.Model(str(pieces))
    expected = [reference.perplexity(" ".join(cut(normalized(text)))) for text in texts]
    yield _row("KenLM, 5-grams with `sentencepiece`", NgramModel(pieces, vocabulary), pa.array(texts), expected)


def perplexity(bench: Bench) -> Iterator[str]:
    rows, texts = list(_ngram_rows(bench.scratch("kenlm"))), web_pages(int(12 * bench.share))
    for name in ("distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"):
        files = files_of(name, "text-generation")
        model = load_transformer(CausalModel, files["model"], files["tokenizer"], files["config"])
        model.try_out()
        rows.append(_row(name, model, texts, in_transformers("perplexity", name, texts)[0]))
    yield table("Perplexity", ("model", "pages", "largest difference", "core-hours per GB"), rows)
