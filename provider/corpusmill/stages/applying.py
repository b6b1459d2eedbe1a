"""Calling a stage function on a shard, batch by batch, in a worker."""

import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from corpusmill.errors import ClusterError, CorpusmillError, StorageError, UserError
from corpusmill.stages.columns import as_documents, checked, stored_names
from corpusmill.stages.interface import StageFunction, Use
from corpusmill.stages.naming import describe_shard
from corpusmill.stages.own_code import checked_settings, code_of, load, place_of
from corpusmill.store import models
from corpusmill.store.folder import Folder
from corpusmill.store.systems import is_hopeless
from corpusmill.text.arrays import batches


def _function(use: Use) -> StageFunction:
    if code_of(use.target, use.folder) != use.code:
        raise UserError(
            f"A worker's code of the stage {use.name} differs from what the task 'plan' found. Start a new run."
        )
    return load(use.target, use.folder)


def settings_of(work: Folder, use: Use) -> dict[str, Any]:
    files = {setting: Path(models.on_disk(work.location, name)) for setting, name in use.files.items()}
    return checked_settings(use.name, _function(use), use.settings | use.tuning | files)


def read_documents(work: Folder, shard: str, language: str, use: Use) -> pa.Table:
    reads = _function(use).reads
    return as_documents(work.read_table(shard, None if reads is None else stored_names(reads)), language)


def _batches(documents: pa.Table) -> Iterator[pa.RecordBatch]:
    for chunk in documents.to_batches():
        start = 0
        for texts in batches(chunk["text"]):
            yield chunk.slice(start, len(texts))
            start += len(texts)


def keep_failure(work: Folder, key: str, details: bytes) -> str:
    """What a stage says when it fails may quote a document, so it goes where the documents are and not into a log."""
    work.write(f"{key}.failure.txt", details)
    return f"{work.location}/{key}.failure.txt"


def _failure(work: Folder, key: str, use: Use, shard: str, error: BaseException) -> CorpusmillError:
    may_pass = isinstance(error, OSError) and not (is_hopeless(error) or isinstance(error, FileNotFoundError))
    details = keep_failure(work, key, "".join(traceback.format_exception(error)).encode(errors="replace"))
    return (StorageError if may_pass else ClusterError)(
        f"The stage {use.name} raised {type(error).__name__} at {place_of(error, use.target.partition(':')[0])}, "
        f"on {describe_shard(work, shard)}. The traceback is in {details}"
    )


def _table_of(returned: Any, use: Use) -> pa.Table:
    declared = [*use.signals, *use.labels] or ["text"]
    try:
        return pa.table(returned)
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        raise ValueError(
            f"it has to return columns of one type and length each, as in {{{declared[0]!r}: values}}, "
            f"and its {type(returned).__name__} is not that"
        ) from None


def apply(work: Folder, key: str, use: Use, shard: str, documents: pa.Table) -> pa.Table:
    """The columns that the stage makes, row for row with `documents`, of which there is at least one."""
    function, settings = _function(use), settings_of(work, use)
    if missing := [name for name in function.reads or () if name not in documents.column_names]:
        if not use.edits_text:
            raise UserError(f"The stage {use.name} reads {missing[0]}, which is no column or field of the input")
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
            raise _failure(work, key, use, shard, error) from None
        try:
            tables.append(checked(_table_of(returned, use), len(batch), use.signals, use.labels))
        except ValueError as error:
            raise UserError(f"The stage {use.name} failed on {describe_shard(work, shard)}: {error}") from None
    table = pa.concat_tables(tables)
    return table if use.edits_text else table.rename_columns([use.prefix + name for name in table.column_names])
