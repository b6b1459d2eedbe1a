"""Embeds the documents of a part of an ingested shard. Each vector is kept by its text, for later runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from corpusmill.recipe.languages import UNDETERMINED
from corpusmill.runtime.devices import has_gpu
from corpusmill.runtime.pieces import step
from corpusmill.runtime.row_cache import RowCache
from corpusmill.runtime.row_keys import row_keys
from corpusmill.runtime.shuffle import Segment, read_segment
from corpusmill.stages.semantic.model import PinnedModel, embedder
from corpusmill.stages.shared.duplicates import EXACT_DUPLICATE
from corpusmill.stages.shared.entries import IngestedShard
from corpusmill.stages.shared.groups import Numbers, numbers_in
from corpusmill.stages.shared.media_records import HAS_MEDIA, has_media
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import is_blank
from corpusmill.text.turns import TURNS, Parts

if TYPE_CHECKING:
    from corpusmill.text.embedding import Embedder

_LEAST_ASCII = 0.9


@dataclass(frozen=True)
class ShardPart:
    shard: IngestedShard
    start: int
    stop: int
    predecessors: Sequence[str] = field(default=(), compare=False)

    @property
    def identity(self) -> str:
        return f"{self.shard.file.name}:{self.start}:{self.stop}"

    def in_words(self, work: WorkFolder) -> str:
        return self.shard.in_words(work)


@dataclass(frozen=True)
class LanguageChoice:
    file: File | None
    kept: tuple[str, ...] | None
    understood: tuple[str, ...] | None
    """None stands for all, in both."""


@dataclass(frozen=True)
class Embedded:
    files: tuple[File, File] | None
    """The vectors, and for each its `id`, `document`, `compared` and `context`."""
    documents: int
    unreadable: int
    computed: int


def read_vectors(work: WorkFolder, files: tuple[File, File]) -> pa.Table:
    vectors, about = map(work.load_table, files)
    table = pa.table([*vectors.columns, *about.columns], [*vectors.column_names, *about.column_names])
    return table.filter(table["vector"].is_valid())


def _is_kept_and_understood(work: WorkFolder, part: ShardPart, texts: pa.Array, choice: LanguageChoice) -> Numbers:
    """Two rows. An English model takes any two texts in another script for paraphrases."""
    codes = work.load_table(choice.file)["language"][part.start : part.stop] if choice.file else None
    if codes is None and choice.understood:
        from corpusmill.text.cld2 import Cld2
        from corpusmill.text.language import identify_languages

        codes = identify_languages(texts, Cld2())["language"]
    kept, understood = (
        np.ones(len(texts), np.bool_) if listed is None else np.array(pc.is_in(codes, pa.array(listed)))
        for listed in (choice.kept, choice.understood)
    )
    if "en" in (choice.understood or ()) and len(rows := np.flatnonzero(np.asarray(pc.equal(codes, UNDETERMINED)))):
        letters = pc.replace_substring_regex(texts.take(rows), r"\PL+", "")
        others = pc.replace_substring_regex(letters, "[a-zA-Z]+", "")
        understood[rows] |= np.asarray(pc.utf8_length(others)) <= (1 - _LEAST_ASCII) * np.asarray(
            pc.utf8_length(letters)
        )
    return np.stack([kept, understood])


def _survivors(work: WorkFolder, documents: Numbers, known: Segment | None) -> Numbers:
    """Each document itself, or the one that it is a near duplicate of. It is negative where that needs no vector."""
    if known is None:
        return documents
    pairs = read_segment(work, known)
    twins = pc.if_else(pc.equal(pairs["reason"], EXACT_DUPLICATE), -1, pairs["twin"])
    own = pa.array(documents)
    return np.asarray(pc.coalesce(twins.take(pc.index_in(own, pairs["document"].combine_chunks())), own))


def _to_embed(texts: pa.Array, fields: pa.Table) -> tuple[pa.Table, Numbers]:
    """Each `text`, with the `answers` of a chat apart from it, and a number that its twin has to share.

    Embedded whole, all chats that share a long system prompt or a passage to read would be alike.
    """
    if TURNS not in fields.column_names:
        return pa.table({"text": texts, "answers": pa.nulls(len(texts), texts.type)}), np.zeros(len(texts), np.int64)
    parts, is_chat = Parts.of(texts, fields[TURNS]), np.asarray(fields[TURNS].is_valid())
    is_answer = pc.equal(parts.roles, "assistant").fill_null(False)
    asked = parts.holding(pc.if_else(is_answer, "", parts.of_the_system(False).contents)).texts()
    answers = pc.if_else(is_chat, parts.holding(pc.if_else(is_answer, parts.contents, "")).texts(), None)
    prompts = [xxhash.xxh32_intdigest(one.strip().encode()) for one in parts.of_the_system(True).texts().to_pylist()]
    return pa.table({"text": asked, "answers": answers}), np.where(is_chat, prompts, 0)


def _vectors(model: "Embedder", given: pa.Table) -> pa.Table:
    """A chat has the vector of its questions, and the quarters of its answers."""
    table, is_chat = model.embed(given["text"].combine_chunks()), given["answers"].is_valid()
    if given["answers"].null_count == len(given):
        return table
    answers = model.embed(given["answers"].fill_null("").combine_chunks(), always_quarters=True)
    vectors = pc.if_else(pc.and_(is_chat, answers["vector"].is_null()), None, table["vector"])
    quarters = pc.if_else(is_chat, answers["quarters"], table["quarters"])
    return pa.table([vectors, quarters, pc.or_(is_chat, table["is_long"])], table.schema)


@step(version=1)
def embeddings(
    work: WorkFolder,
    key: str,
    part: ShardPart,
    index: int,
    languages: LanguageChoice,
    known: Segment | None,
    model: PinnedModel,
    cache: RowCache,
) -> Embedded:
    """`index` is the shard's. Near duplicates are embedded too, since their survivor may only go if they all can."""
    rows = slice(part.start, part.stop)
    table = work.load_table(part.shard.file, ["id", "text"])[rows]
    fields = work.load_table(part.shard.fields, [TURNS, HAS_MEDIA])[rows] if part.shard.fields else table
    texts = table["text"].cast(pa.large_string()).combine_chunks()
    given, contexts = _to_embed(texts, fields)
    documents = numbers_in(index, part.stop)[rows]
    survivors = _survivors(work, documents, known)
    is_kept, is_understood = _is_kept_and_understood(work, part, texts, languages)
    wanted = is_kept & (survivors >= 0) & ~is_blank(texts) & ~has_media(fields)
    chosen, is_own = wanted & is_understood, wanted & (survivors == documents)
    if not chosen.any():
        return Embedded(None, 0, int(is_own.sum()), 0)

    def embed(given: pa.Table) -> pa.Table:
        return _vectors(embedder(work.location, model, has_gpu()), given)

    given = given.filter(chosen)
    vectors, computed = cache.complete(work, row_keys(given), given, embed)
    about = pa.table({"id": table["id"], "document": survivors, "compared": documents, "context": contexts})
    file = work.store_table(f"{key}.parquet", vectors, use_dictionary=False, write_statistics=False)
    cache.remember(work, [file])
    is_read = np.asarray(vectors["vector"].is_valid())
    files = file, work.store_table(f"{key}.about.parquet", about.filter(chosen))
    return Embedded(files, int(is_read.sum()), int(is_own.sum() - is_own[chosen][is_read].sum()), computed)
