"""Calling a stage function on a shard, batch by batch, in a worker."""

import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from corpusmill.errors import ClusterError, CorpusmillError, StorageError, UserError
from corpusmill.extensions.columns import as_documents, checked, stored_names
from corpusmill.extensions.interface import PinnedStage, StageFunction
from corpusmill.extensions.user_code import checked_settings, code_of, load, place_of
from corpusmill.store import models
from corpusmill.store.folder import File
from corpusmill.store.systems import is_hopeless
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import batches


class Described(Protocol):
    """A shard, which can say in a message what documents it holds."""

    def in_words(self, work: WorkFolder) -> str: ...


def _function(pinned: PinnedStage) -> StageFunction:
    if code_of(pinned.target, pinned.folder) != pinned.code:
        raise UserError(
            f"A worker's code of the stage {pinned.name} differs from what the task 'plan' found. Start a new run."
        )
    return load(pinned.target, pinned.folder)


def settings_of(work: WorkFolder, pinned: PinnedStage) -> dict[str, Any]:
    files = {setting: Path(models.on_disk(work.location, name)) for setting, name in pinned.files.items()}
    return checked_settings(pinned.name, _function(pinned), pinned.settings | pinned.tuning | files)


def given_to(pinned: PinnedStage, documents: pa.Table) -> pa.Table:
    """The text, and the other columns that the function reads."""
    if (reads := _function(pinned).reads) is None:
        return documents
    return documents.select([name for name in documents.column_names if name == "text" or name in reads])


def read_documents(work: WorkFolder, shard: File, language: str, pinned: PinnedStage) -> pa.Table:
    reads = _function(pinned).reads
    return given_to(
        pinned, as_documents(work.load_table(shard, None if reads is None else stored_names(reads)), language)
    )


def _batches(documents: pa.Table) -> Iterator[pa.RecordBatch]:
    for chunk in documents.to_batches():
        start = 0
        for texts in batches(chunk["text"]):
            yield chunk.slice(start, len(texts))
            start += len(texts)


def keep_failure(work: WorkFolder, key: str, details: bytes) -> str:
    """What a stage says when it fails may quote a document, so it goes where the documents are and not into a log."""
    work.write(f"{key}.failure.txt", details)
    return f"{work.location}/{key}.failure.txt"


def _failure(
    work: WorkFolder, key: str, pinned: PinnedStage, shard: Described, error: BaseException
) -> CorpusmillError:
    may_pass = isinstance(error, OSError) and not (is_hopeless(error) or isinstance(error, FileNotFoundError))
    details = keep_failure(work, key, "".join(traceback.format_exception(error)).encode(errors="replace"))
    return (StorageError if may_pass else ClusterError)(
        f"The stage {pinned.name} raised {type(error).__name__} at {place_of(error, pinned.target.partition(':')[0])}, "
        f"on {shard.in_words(work)}. The traceback is in {details}"
    )


def _table_of(returned: Any, pinned: PinnedStage) -> pa.Table:
    declared = [*pinned.signals, *pinned.labels] or ["text"]
    try:
        return pa.table(returned)
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        raise ValueError(
            f"it has to return columns of one type and length each, as in {{{declared[0]!r}: values}}, "
            f"and its {type(returned).__name__} is not that"
        ) from None


def apply(work: WorkFolder, key: str, pinned: PinnedStage, shard: Described, documents: pa.Table) -> pa.Table:
    """The columns that the stage makes, row for row with `documents`, of which there is at least one."""
    function, settings = _function(pinned), settings_of(work, pinned)
    if missing := [name for name in function.reads or () if name not in documents.column_names]:
        if not pinned.edits_text:
            raise UserError(f"The stage {pinned.name} reads {missing[0]}, which is no column or field of the input")
        # Until `split`, a shard has only the fields of its own files.
        for name in missing:
            documents = documents.append_column(name, pa.nulls(len(documents), pa.string()))
    tables = []
    for batch in _batches(documents):
        try:
            returned = function(batch if function.reads is None else batch.select(function.reads), **settings)
        except CorpusmillError:
            raise
        except (Exception, SystemExit) as error:
            raise _failure(work, key, pinned, shard, error) from None
        try:
            tables.append(checked(_table_of(returned, pinned), len(batch), pinned.signals, pinned.labels))
        except ValueError as error:
            raise UserError(f"The stage {pinned.name} failed on {shard.in_words(work)}: {error}") from None
    table = pa.concat_tables(tables)
    return table if pinned.edits_text else table.rename_columns([pinned.prefix + name for name in table.column_names])
