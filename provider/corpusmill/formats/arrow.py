"""Arrow IPC, as a file (Feather) or a stream. A position is a row number, from 1."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeAlias

import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.formats.columns import CORRUPT, layout_of, records_of
from corpusmill.formats.nested import lift_from_schema
from corpusmill.formats.records import Extent, Layout, Reader, Records, Survey, extents_at
from corpusmill.formats.streams import Window

_FILE_MAGIC = b"ARROW1\0\0"
_OPTIONS = pa.ipc.IpcReadOptions(use_threads=False)

Batches: TypeAlias = pa.ipc.RecordBatchFileReader | pa.ipc.RecordBatchStreamReader


def _open(window: Window) -> Batches:
    if window.read(len(_FILE_MAGIC)) == _FILE_MAGIC:
        with suppress(*CORRUPT):
            return pa.ipc.open_file(window, options=_OPTIONS)
        # A file that has lost its footer still holds a stream.
        window.seek(len(_FILE_MAGIC))
    else:
        window.seek(0)
    return pa.ipc.open_stream(window, options=_OPTIONS)


@contextmanager
def _absurd_sizes_as_damage() -> Iterator[None]:
    """A packed buffer states its own size. A terabyte is damage; less may be a worker that is short of memory."""
    try:
        yield
    except pa.ArrowMemoryError as error:
        raise (pa.ArrowInvalid() if re.search(r"\d{13}", str(error)) else error) from None


def _batches(reader: Batches, window: Window, extent: Extent) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Each with its place: an index in a file, an offset in a stream."""
    if isinstance(reader, pa.ipc.RecordBatchFileReader):
        for index in range(reader.num_record_batches)[extent.start : extent.stop]:
            yield index, reader.get_batch(index)
        return
    if extent.start:
        window.seek(extent.start)
    with suppress(StopIteration):
        while (place := window.tell()) != extent.stop:
            yield place, reader.read_next_batch()


def _validate(batch: pa.RecordBatch, layout: Layout) -> None:
    """Arrow trusts offsets, and a wrong one would crash the worker. A text's bad UTF-8 costs only its own row."""
    batch.validate()
    as_bytes = {"string": pa.binary(), "large_string": pa.large_binary(), "string_view": pa.binary_view()}
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        kind = as_bytes.get(str(column.type)) if name == layout.text else None
        (column.view(kind) if kind else column).validate(full=True)


def _survey(file: BinaryIO, name: str, size: int, text: str | None, id: str | None) -> Survey:
    if file.read(4) == b"FEA1":
        raise UserError(f"{name} is in version 1 of Feather. Save it in version 2.")
    try:
        return Survey(layout_of(name, lift_from_schema(_open(Window(file)).schema, text, id), text, id), size)
    except CORRUPT:
        return Survey(Layout(text or "text", id), size)


def _divide(file: BinaryIO, name: str, size: int, layout: Layout, parts: int) -> list[Extent]:
    """Ranges of record batches. Counting their rows costs one read."""
    window, marks, position = Window(file), [], 1
    with suppress(*CORRUPT), _absurd_sizes_as_damage():
        reader = _open(window)
        is_stream = isinstance(reader, pa.ipc.RecordBatchStreamReader)
        for place, batch in _batches(reader, window, Extent()):
            # A stream's batch cannot be read without the dictionaries that came before it.
            if is_stream and reader.stats.num_dictionary_batches:
                return [Extent()]
            marks.append((place / size if is_stream else place / reader.num_record_batches, place, position))
            position += len(batch)
    return extents_at(marks, parts)


def _damage_at_the_end(reader: Batches, window: Window) -> str | None:
    """Arrow takes zeros for the end of a stream, and stops there without a word."""
    if isinstance(reader, pa.ipc.RecordBatchFileReader):
        return None
    has_more = bool(window.read(1))
    window.seek(0)
    return "corrupt_file" if has_more else "truncated_file" if window.read(len(_FILE_MAGIC)) == _FILE_MAGIC else None


def _read(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Records]:
    size, position, sound = file.seek(0, io.SEEK_END), extent.first_position, extent.start
    window = Window(file)
    try:
        with _absurd_sizes_as_damage():
            reader = _open(window)
            for _, batch in _batches(reader, window, extent):
                _validate(batch, layout)
                for records in records_of(batch, layout, position):
                    yield records
                    position += records.read + len(records.dropped)
                sound = window.tell()
            damage = _damage_at_the_end(reader, window) if extent.stop is None else None
    except CORRUPT:
        # Bytes that are not Arrow at all also read as a length beyond the file's end.
        damage = "truncated_file" if window.overrun and position > 1 else "corrupt_file"
    if damage:
        yield Records(1, errors=[(position, damage)], size=size - sound, lost_bytes=size - sound)


READER = Reader(_survey, _divide, _read)
