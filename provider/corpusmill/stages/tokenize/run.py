"""tokenize: one pair of Megatron files for each shard of kept documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result, step
from corpusmill.runtime.row_cache import RowCache
from corpusmill.runtime.row_keys import ROW_KEY, row_keys
from corpusmill.stages.shared.entries import Kept, LanguageShard, TokenFiles, Tokens
from corpusmill.stages.shared.side_files import text_batches
from corpusmill.stages.shared.token_files import as_lists, read_tokens, write_tokens
from corpusmill.stages.tokenize.tokenizer import PinnedTokenizer, load
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Tokenized:
    entry: Tokens
    keys: File
    documents: int
    """Those that were tokenized. The tokens of the others were taken over from an earlier run."""
    tokens: int


@step(version=4)
def tokens(
    work: WorkFolder, key: str, documents: File, by_input: list[int], tokenizer: PinnedTokenizer, cache: RowCache
) -> Tokenized:
    def encode(table: pa.Table) -> pa.Table:
        encoded = map(load(work.location, tokenizer).encode, text_batches(table))
        return pa.table({"ids": pa.chunked_array([as_lists(ids.astype(tokenizer.dtype), n) for ids, n in encoded])})

    def stored(work: WorkFolder, files: Sequence[File]) -> Iterator[pa.Table]:
        ids = read_tokens(work, TokenFiles(*files[1:]), tokenizer.dtype)
        yield pa.table({"ids": ids, ROW_KEY: work.load_table(files[0])[ROW_KEY]})

    texts = work.load_table(documents, ["text"])
    table, computed = cache.complete(work, row_keys(texts), texts, encode, stored)
    keys = work.store_table(f"{key}.keys.parquet", table.select([ROW_KEY]))
    files = write_tokens(work, key, table["ids"], tokenizer.dtype)
    cache.remember(work, [keys, files.ids, files.index])
    # A shard's documents are in the order of the inputs.
    lengths = np.split(pc.list_value_length(table["ids"]).to_numpy(), np.cumsum(by_input)[:-1])
    totals = [int(own.sum()) for own in lengths]
    return Tokenized(Tokens(files, totals), keys, computed, sum(totals))


def run(job: Job) -> Result:
    tokenizer, filtered = PinnedTokenizer(**job.pinned["tokenizer"]), job.read(Kept)
    pieces = [
        tokens(kept.file, [n for _, n in kept.kept_by_input], tokenizer, RowCache.of(job, shard, tokens, tokenizer))
        for kept, shard in zip(filtered, job.read(LanguageShard), strict=True)
        if kept.file
    ]
    results = job.compute("shards", pieces)
    entries = (result.entry for result in results)
    job.add(Tokens, [next(entries) if kept.file else Tokens() for kept in filtered])
    job.volume = {"documents": sum(kept.kept for kept in filtered)}
    return {"tokens": sum(result.tokens for result in results)}
