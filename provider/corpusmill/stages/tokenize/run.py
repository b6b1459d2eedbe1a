"""tokenize: one pair of Megatron files for each shard of kept documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.recipe.added_signals import MESSAGES
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result, step
from corpusmill.runtime.row_cache import RowCache
from corpusmill.runtime.row_keys import ROW_KEY, row_keys
from corpusmill.stages.shared.entries import Kept, LanguageShard, TokenFiles, Tokens
from corpusmill.stages.shared.side_files import text_batches
from corpusmill.stages.shared.token_files import IDS, MASK, as_lists, lengths_of, read_tokens, write_tokens
from corpusmill.stages.tokenize.chat_template import Template, load_for_chats, template_of
from corpusmill.stages.tokenize.tokenizer import PinnedTokenizer, load
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Tokenized:
    entry: Tokens
    documents: int
    """Those that were tokenized. The tokens of the others were taken over from an earlier run."""
    tokens: int


def _encode_texts(work: WorkFolder, tokenizer: PinnedTokenizer, table: pa.Table) -> pa.Table:
    encoded = map(load(work.location, tokenizer).encode, text_batches(table))
    return pa.table({IDS: pa.chunked_array([as_lists(ids.astype(tokenizer.dtype), n) for ids, n in encoded])})


def _encode_chats(work: WorkFolder, tokenizer: PinnedTokenizer, template: Template, table: pa.Table) -> pa.Table:
    from corpusmill.text.chat_tokens import ChatTemplateError

    encoded = []
    for row in (row for batch in table.to_batches(256) for row in batch.to_pylist()):
        try:
            if row[MESSAGES] is None:
                ids = load(work.location, tokenizer).encode(pa.array([row["text"]]))[0]
                encoded.append((ids, np.ones(len(ids), np.uint8)))
            else:
                encoded.append(load_for_chats(work.location, tokenizer, template).encode(row[MESSAGES]))
        except ChatTemplateError as error:
            raise UserError(
                f"The chat template fails on the chat at {row['source_file']}:{row['source_position']}: {error}. "
                "Drop such chats, as the preset chat does with misplaced turns, or set tokenize.chat_template."
            ) from None
    (ids, masks), lengths = map(np.concatenate, zip(*encoded, strict=True)), np.array([len(one) for one, _ in encoded])
    return pa.table({IDS: as_lists(ids.astype(tokenizer.dtype), lengths), MASK: as_lists(masks, lengths)})


@step(version=6)
def tokens(
    work: WorkFolder,
    key: str,
    documents: File,
    by_input: list[int],
    tokenizer: PinnedTokenizer,
    template: Template | None,
    has_mask: bool,
    cache: RowCache,
) -> Tokenized:
    """`template` is given for a shard that has chats. In a run that has any, the other shards' masks are all 1."""

    def stored(work: WorkFolder, files: Sequence[File]) -> Iterator[pa.Table]:
        columns = read_tokens(work, TokenFiles(*files[1:]), tokenizer.dtype)
        yield pa.table(columns | {ROW_KEY: work.load_table(files[0])[ROW_KEY]})

    content = ["text", MESSAGES] if template else ["text"]
    given = work.load_table(documents, [*content, "source_file", "source_position"])
    encode = partial(_encode_chats, work, tokenizer, template) if template else partial(_encode_texts, work, tokenizer)
    table, computed = cache.complete(work, row_keys(given.select(content)), given, encode, stored)
    keys, lengths = work.store_table(f"{key}.keys.parquet", table.select([ROW_KEY])), lengths_of(table)
    if has_mask and not template:
        table = table.append_column(MASK, as_lists(np.ones(lengths.sum(), np.uint8), lengths))
    files = write_tokens(work, key, table, tokenizer.dtype)
    cache.remember(work, [keys, files.ids, files.index, *([files.mask] if template and files.mask else [])])
    # A shard's documents are in the order of the inputs.
    totals = [int(own.sum()) for own in np.split(lengths, np.cumsum(by_input)[:-1])]
    return Tokenized(Tokens(files, totals, keys), computed, sum(totals))


def run(job: Job) -> Result:
    tokenizer, filtered, pieces = PinnedTokenizer(**job.pinned["tokenizer"]), job.read(Kept), []
    template, origin = template_of(job) if any(kept.chats for kept in filtered) else (None, "")
    for kept, shard in zip(filtered, job.read(LanguageShard), strict=True):
        if kept.file:
            own, by_input = template if kept.chats else None, [count for _, count in kept.kept_by_input]
            cache = RowCache.of(job, shard, tokens, tokenizer, own)
            pieces.append(tokens(kept.file, by_input, tokenizer, own, kept.chats is not None, cache))
    results = job.compute("shards", pieces)
    entries = (result.entry for result in results)
    job.add(
        Tokens,
        [
            replace(next(entries), chat_template=origin if kept.chats else "") if kept.file else Tokens()
            for kept in filtered
        ],
    )
    job.volume = {"documents": sum(kept.kept for kept in filtered)}
    return {"tokens": sum(result.tokens for result in results)}
