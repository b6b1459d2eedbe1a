"""Opening the input's files, and finding out how each is to be read."""

import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

from corpusmill.errors import StorageError, UserError
from corpusmill.formats import code
from corpusmill.formats.disguises import refuse_container, refuse_pointer
from corpusmill.formats.readers import ALWAYS_DATA, DOCUMENTS, TABLES, WITH_PAGES, reader_for
from corpusmill.formats.records import COLUMNS_ARE, ChatField, Reader, Source, Survey
from corpusmill.formats.side_files import may_be_side_json
from corpusmill.recipe.models import Columns, Html
from corpusmill.store.cached import cached_copy
from corpusmill.store.files import ListedFile, change_time, is_unchanged
from corpusmill.store.systems import locate

CHUNK_CODEC = "lz4"
"""Of the chunks that a large compressed file is unpacked into."""


def _check_unchanged(file: ListedFile) -> None:
    if not is_unchanged(file):
        raise UserError(f"{file.location} changed while the run was reading it. Start a new run.") from None


def reader_of(file: ListedFile) -> Reader:
    reader = code.READER if file.tree_path else reader_for(file.name)
    assert reader is not None
    return reader


@contextmanager
def opened(file: ListedFile) -> Iterator[tuple[Reader, BinaryIO]]:
    """The file is compared with its listing after the reading, which covers a change before it and one during it."""
    reader = reader_of(file)
    system, path = locate(cached_copy(file) or file.location)
    changed = change_time(file)
    try:
        with system.open_input_file(path) as native:
            yield reader, io.BufferedReader(Source(native, file.location, file.size), 1 << 20)
    except Exception:
        _check_unchanged(file)
        raise
    _check_unchanged(file)
    if change_time(file) != changed:
        raise StorageError(f"{file.location} was touched while it was read")


def _text_field(columns: Columns) -> str | None:
    if isinstance(columns.chat, str):
        return ChatField(columns.chat)
    return columns.text or (ChatField() if columns.chat else None)


def survey(file: ListedFile, columns: Columns) -> Survey | UserError:
    """The error of a file that may be a side table is returned, for `side_tables` to judge."""
    if file.tree_path:
        return code.survey_of(file.tree_path, file.size)
    with opened(file) as (reader, stream):
        refuse_pointer(stream, file.location)
        try:
            # A file of one document costs only that one, so its reader makes it an error row.
            if reader not in DOCUMENTS:
                refuse_container(stream, file.location)
            return reader.survey(stream, file.location, file.size, _text_field(columns), columns.id)
        except UserError as error:
            if (reader in ALWAYS_DATA or reader not in TABLES) and not may_be_side_json(file.name):
                raise
            return error.with_traceback(None)


def with_extractor(file: ListedFile, found: Survey, html: Html) -> Survey:
    """Only these files are read again when the recipe's `html` changes."""
    if reader_of(file) not in WITH_PAGES:
        return found
    return replace(found, layout=replace(found.layout, extractor=html.extractor, markdown=html.format == "markdown"))


def side_tables(
    named: Collection[str],
    columns: Columns,
    files: Sequence[ListedFile],
    surveys: Mapping[ListedFile, Survey | UserError],
) -> dict[str, str]:
    """Why each of an input's tables with no text is passed over. Raises if they look like the data itself."""
    unfit = {file: error for file in files if isinstance(error := surveys[file], UserError)}
    for file in unfit:
        if file.location in named:
            raise unfit[file]
    for file in files:
        is_one_value = isinstance(found := surveys[file], Survey) and found.layout.form in ("array", "objects")
        if is_one_value and may_be_side_json(file.name) and file.location not in named:
            unfit[file] = UserError(f"{file.location} is named like a side file, and is not JSON Lines.")
    fit = [file for file in files if file not in unfit]
    readers = set(map(reader_of, fit))
    if unfit and readers.isdisjoint(ALWAYS_DATA):
        outweigh = not fit or sum(file.size for file in unfit) > sum(file.size for file in fit)
        if outweigh or (columns.text and readers.isdisjoint(TABLES)):
            raise unfit[max(unfit, key=lambda file: file.size)]
    # A first row may be data, such as a list of people, and these reasons are published.
    return {file.location: str(error).partition(COLUMNS_ARE)[0] for file, error in unfit.items()}
