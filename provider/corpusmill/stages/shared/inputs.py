"""Opening the input's files, and finding out how each is to be read."""

import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

from corpusmill.errors import StorageError, UserError
from corpusmill.formats import code, webdataset
from corpusmill.formats.disguises import refuse_container, refuse_pointer
from corpusmill.formats.readers import ALWAYS_DATA, DOCUMENTS, IN_ROWS, TABLES, WITH_PAGES, reader_for
from corpusmill.formats.records import COLUMNS_ARE, ChatField, Extent, NoSuchColumnError, Reader, Source, Survey
from corpusmill.formats.side_files import may_be_side_json
from corpusmill.recipe.models import Columns, Html
from corpusmill.stages.shared.media_values import items_of
from corpusmill.store.cached import cached_copy
from corpusmill.store.files import ListedFile, change_time, is_unchanged
from corpusmill.store.systems import locate

CHUNK_CODEC = "lz4"
"""Of the chunks that a large compressed file is unpacked into."""
_CAPTION_NAMES = ("caption", "txt", "alt_text")
# What a file that a record names is taken to weigh, so that a short list of many is shared among workers.
_USUAL_PICTURE_BYTES, _USUAL_CLIP_BYTES = 50_000, 2_000_000


def _check_unchanged(file: ListedFile) -> None:
    if not is_unchanged(file):
        raise UserError(f"{file.location} changed while the run was reading it. Start a new run.") from None


def reader_of(file: ListedFile) -> Reader:
    if file.media_folder and webdataset.is_tar(file.name):
        return webdataset.READER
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


def _survey_with_media(
    reader: Reader, stream: BinaryIO, file: ListedFile, columns: Columns, media_fields: tuple[str, str]
) -> Survey:
    try:
        found = reader.survey(stream, file.location, file.size, _text_field(columns), columns.id)
    except NoSuchColumnError as error:
        captions = [name for usual in _CAPTION_NAMES for name in error.columns if name.lower() == usual]
        has_field = any(field.partition(".")[0] in error.columns for field in media_fields if field)
        if columns.text or not (captions and has_field):
            raise
        stream.seek(0)
        found = reader.survey(stream, file.location, file.size, captions[0], columns.id)
    layout, size = replace(found.layout, image_field=media_fields[0], video_field=media_fields[1]), found.size
    stream.seek(0)
    first = next(reader.read(stream, file.name, layout, Extent()), None) if reader in TABLES else None
    if first and first.table:
        named = (
            item for items in items_of(first.table, *media_fields) for item in items if isinstance(item.value, str)
        )
        weight = sum(_USUAL_CLIP_BYTES if item.is_clip else _USUAL_PICTURE_BYTES for item in named)
        size += weight * size // (first.size if reader in IN_ROWS else first.table.nbytes)
    return Survey(layout, size)


def survey(file: ListedFile, columns: Columns, media_fields: tuple[str, str] = ("", "")) -> Survey | UserError:
    """The error of a file that may be a side table is returned, for `side_tables` to judge."""
    if file.tree_path:
        return code.survey_of(file.tree_path, file.size)
    with opened(file) as (reader, stream):
        refuse_pointer(stream, file.location)
        try:
            # A file of one document costs only that one, so its reader makes it an error row.
            if reader not in (*DOCUMENTS, webdataset.READER):
                refuse_container(stream, file.location)
            if any(media_fields) and reader in (*TABLES, webdataset.READER):
                return _survey_with_media(reader, stream, file, columns, media_fields)
            return reader.survey(stream, file.location, file.size, _text_field(columns), columns.id)
        except UserError as error:
            may_be_no_data = reader in (*TABLES, webdataset.READER) and reader not in ALWAYS_DATA
            if not may_be_no_data and not may_be_side_json(file.name):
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
        if outweigh or (columns.text and readers.isdisjoint((*TABLES, webdataset.READER))):
            raise unfit[max(unfit, key=lambda file: file.size)]
    # A first row may be data, such as a list of people, and these reasons are published.
    return {file.location: str(error).partition(COLUMNS_ARE)[0] for file, error in unfit.items()}
