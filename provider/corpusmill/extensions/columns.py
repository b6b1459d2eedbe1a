"""A document's columns as users see them, and the columns that their stages hand back."""

from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.formats.mixed import as_published
from corpusmill.formats.records import FIELD
from corpusmill.recipe.added_signals import MESSAGES
from corpusmill.recipe.signals import SECTION_OF_SIGNAL, is_count
from corpusmill.text.turns import TURNS, Parts

IDENTITY = ("id", "text", "language", "source_file", "source_position")
EDITS = "edits"
"""Spans to cut or redact, which only our own annotators make."""


def field_names(table: pa.Table, added: Collection[str] = ()) -> dict[str, str]:
    """Each input field's name for users, and in a shard. One that is named like a column of ours is `input_<name>`."""
    ours = {*IDENTITY, *SECTION_OF_SIGNAL, *added}
    fields = [column.removeprefix(FIELD) for column in table.column_names if column.startswith(FIELD)]
    columns = {}
    for field in fields:
        name = field
        while name.lower() in ours or (name != field and name in fields):
            name = f"input_{name}"
        columns[name] = FIELD + field
    return columns


def input_fields(table: pa.Table, added: Collection[str] = ()) -> dict[str, pa.ChunkedArray]:
    return {name: as_published(table[stored]) for name, stored in field_names(table, added).items()}


def stored_names(names: Sequence[str]) -> list[str]:
    """The columns of a shard that may hold these."""
    fields = (FIELD + field for name in names if name not in IDENTITY for field in (name, name.removeprefix("input_")))
    return list(dict.fromkeys(["text", *names, *fields, *([TURNS] if MESSAGES in names else [])]))


def messages_of(shard: pa.Table) -> dict[str, pa.Array]:
    """The column, if the run has any chats."""
    return {MESSAGES: Parts.of(shard["text"], shard[TURNS]).messages()} if TURNS in shard.column_names else {}


def as_documents(shard: pa.Table, language: str | None) -> pa.Table:
    """What a stage or a container is given."""
    if language is not None:
        shard = shard.append_column("language", pa.repeat(language, len(shard)))
    messages = messages_of(shard)
    ours = {name: shard[name] for name in IDENTITY if name in shard.column_names} | messages
    return pa.table(ours | input_fields(shard, messages))


def signal_type(name: str) -> pa.DataType:
    return pa.int64() if is_count(name) else pa.float64()


def _as_signal(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_null
    if not any(is_kind(column.type) for is_kind in kinds):
        raise ValueError(f"its signal {name} holds {str(column.type).partition('<')[0]}, not numbers")
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), pa.scalar(None, column.type), column)
    try:
        return column.cast(signal_type(name), safe=is_count(name))
    except pa.ArrowInvalid:
        raise ValueError(f"its signal {name} is named as a count, and holds other than whole numbers") from None


def _as_text(name: str, column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    plain = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if plain not in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        raise ValueError(f"its column {name} holds {str(plain).partition('<')[0]}, not text")
    return column.cast(kind)


def checked(table: pa.Table, rows: int, signals: Sequence[str], labels: Sequence[str]) -> pa.Table:
    """The declared columns, or else `text`, in the same types for every shard. A ValueError quotes no value."""
    if missing := [name for name in [*signals, *labels] or ["text"] if table.column_names.count(name) != 1]:
        raise ValueError(f"it has to give the column {missing[0]}, once")
    if len(table) != rows:
        raise ValueError(f"it gave {len(table):,} rows for {rows:,} documents")
    if not (signals or labels):
        return pa.table({"text": _as_text("text", table["text"], pa.large_string()).fill_null("")})
    numbers = {name: table[name] if name == EDITS else _as_signal(name, table[name]) for name in signals}
    return pa.table(numbers | {name: _as_text(name, table[name], pa.string()) for name in labels})
