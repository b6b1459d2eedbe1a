"""Generated columns, and what their values mean. It shares no code with the product, so that it can judge it."""

import json
import math
import re
import struct
import uuid
from dataclasses import dataclass
from datetime import date
from decimal import Context, Decimal
from fractions import Fraction

import pyarrow as pa
from hypothesis import strategies as st

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_YEAR_9999 = 253_402_300_799


@dataclass(frozen=True)
class Time:
    family: str
    """instant, local, date, time or duration."""
    seconds: Fraction


def _whole(low, high, *edges):
    near = [edge for edge in (low, high, 0, 1, -1, *edges) if low <= edge <= high]
    return st.one_of(st.integers(max(low, -9), 9), st.sampled_from(near), st.integers(low, high))


def _raw(kind):
    """Values as `pa.array` takes them. Times are their ticks."""
    if pa.types.is_integer(kind):
        low = -(2 ** (kind.bit_width - 1)) if pa.types.is_signed_integer(kind) else 0
        return _whole(low, low + 2**kind.bit_width - 1, 2**53 + 1, 2**24 + 1, 2**11 + 1)
    if pa.types.is_floating(kind):
        return st.sampled_from([0.5, 2.0, math.inf, math.nan]) | st.floats(width=kind.bit_width)
    if pa.types.is_decimal(kind):
        digits = _whole(1 - 10**kind.precision, 10**kind.precision - 1, 5 * 10 ** max(kind.scale - 1, 0))
        return digits.map(lambda number: Decimal(number).scaleb(-kind.scale, Context(prec=99)))
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return _whole(-(2**63), 2**63 - 1, *(edge * PER_SECOND[kind.unit] for edge in (_YEAR_9999, -(5 * 10**9))))
    if pa.types.is_time(kind):
        return _whole(0, 86_400 * PER_SECOND[kind.unit] - 1)
    if pa.types.is_date(kind):
        return _whole(-(2**31), 2**31 - 1, 2_932_897).map(
            lambda days: days * (86_400_000 if kind == pa.date64() else 1)
        )
    if pa.types.is_struct(kind):
        return st.fixed_dictionaries({field.name: values_of(field.type, field.nullable) for field in kind})
    if pa.types.is_map(kind):
        return st.lists(st.tuples(_raw(kind.key_type), values_of(kind.item_type)), max_size=2)
    if pa.types.is_nested(kind):
        size = getattr(kind, "list_size", None)
        items = values_of(kind.value_type, kind.value_field.nullable)
        return st.lists(items, min_size=size or 0, max_size=2 if size is None else size)
    if kind in (pa.binary(), pa.large_binary()):
        return st.sampled_from([b"word", b"\xff", b"\x12"]) | st.binary(max_size=3)
    if kind in (pa.uuid(), pa.binary(16)):
        return st.binary(min_size=16, max_size=16)
    return {pa.bool_(): st.booleans(), pa.null(): st.none()}.get(kind, STRINGS)


def values_of(kind, nullable=True):
    return st.one_of(_raw(kind), _raw(kind).map(lambda value: value), st.none()) if nullable else _raw(kind)


STRINGS = st.sampled_from(["word", "2", "true", "null", "[1]", '"a"', "", " 1", "007", "NaN", "é\n%s"])
_FAMILIES = [
    [pa.int64(), pa.uint64(), pa.int8(), pa.uint32(), pa.float64(), pa.float32(), pa.float16(), pa.bool_()],
    [pa.decimal128(5, 2), pa.decimal128(38, 0), pa.decimal256(60, 30), pa.int64(), pa.float32(), pa.float64()],
    [pa.timestamp(unit) for unit in PER_SECOND],
    [pa.timestamp(unit, zone) for unit in ("s", "us", "ns") for zone in ("UTC", "Europe/Amsterdam")],
    [pa.date32(), pa.date64(), pa.timestamp("ms"), pa.time32("s"), pa.time64("us"), pa.time64("ns")],
    [*(pa.duration(unit) for unit in PER_SECOND), pa.int64()],
    [pa.string(), pa.large_string(), pa.binary(), pa.binary(16), pa.uuid(), pa.int64(), pa.null()],
]
_WRAPPERS = [
    [pa.list_, pa.large_list, lambda kind: pa.list_(kind, 2)],
    [
        lambda kind: pa.struct({"a": kind}),
        lambda kind: pa.struct({"b%": pa.int8(), "a": kind}),
        lambda _: pa.struct([]),
    ],
    [lambda kind: pa.map_(pa.string(), kind), lambda kind: pa.map_(pa.int64(), kind)],
    [
        lambda kind: pa.struct([pa.field("a", kind, nullable=kind == pa.null())]),
        lambda kind: pa.struct([pa.field("b", kind, nullable=kind == pa.null())]),
        lambda kind: pa.list_(pa.field("item", kind, nullable=kind == pa.null())),
    ],
]


@st.composite
def related_types(draw, count):
    """Of about the same shape, since types that are wholly unlike only ever become text."""
    family = draw(st.sampled_from(_FAMILIES))
    kinds = [draw(st.sampled_from(family)) for _ in range(count)]
    for wrappers in draw(st.lists(st.sampled_from(_WRAPPERS), max_size=2)):
        kinds = [draw(st.sampled_from(wrappers))(kind) for kind in kinds]
    return kinds


_JSON_LEAVES = [st.integers(-9, 9), _whole(-(2**70), 2**70, 2**53 + 1, 2**63), st.floats(), st.booleans(), STRINGS]


@st.composite
def related_json(draw, count):
    values = st.one_of(*draw(st.lists(st.sampled_from(_JSON_LEAVES), min_size=1, max_size=2)), st.none())
    for is_list in draw(st.lists(st.booleans(), max_size=2)):
        values = st.lists(values, max_size=2) if is_list else st.dictionaries(st.sampled_from("ab"), values)
    return [draw(values) for _ in range(count)]


def _seconds_family(kind):
    if pa.types.is_timestamp(kind):
        return "instant" if kind.tz else "local"
    return "date" if pa.types.is_date(kind) else "time" if pa.types.is_time(kind) else "duration"


def meaning(scalar):
    """An Arrow scalar in Python's terms, with times exact. A map is a list of pairs."""
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_temporal(kind):
        tick = 86_400 if kind == pa.date32() else Fraction(1, PER_SECOND[getattr(kind, "unit", "ms")])
        return Time(_seconds_family(kind), scalar.value * tick)
    if pa.types.is_struct(kind):
        return {field.name: meaning(scalar[field.name]) for field in kind}
    if pa.types.is_map(kind):
        return [(meaning(pair[0]), meaning(pair[1])) for pair in scalar.values]
    return [meaning(item) for item in scalar.values] if pa.types.is_nested(kind) else scalar.as_py()


def _days(year, month, day):
    """The calendar repeats every 400 years, which brings any year within Python's reach."""
    cycles, year = divmod(year - 2000, 400)
    return (date(2000 + year, month, day) - date(1970, 1, 1)).days + cycles * 146_097


def _parse_time(text):
    if found := re.fullmatch(r"(-?)PT([\d.]+)S", text):
        return Time("duration", Fraction(found[1] + found[2]))
    pattern = r"(?:(-?\d+)-(\d\d)-(\d\d))? ?(?:(\d\d):(\d\d):([\d.]+))?(Z|([+-])(\d\d)(\d\d))?"
    if not (found := re.fullmatch(pattern, text)):
        return None
    seconds = 86_400 * _days(*map(int, found.group(1, 2, 3))) if found[1] else 0
    seconds += 3600 * int(found[4]) + 60 * int(found[5]) + Fraction(found[6]) if found[4] else 0
    seconds -= int(f"{found[8]}60") * (60 * int(found[9]) + int(found[10])) if found[8] else 0
    return Time("instant" if found[7] else "time" if not found[1] else "local" if found[4] else "date", seconds)


class Digits(str):
    """A JSON number with a fraction, as it was written."""


def parse_json(text, **options):
    return json.loads(text, parse_float=Digits, **options)


def read_cell(text):
    """The manual's rule for a column of JSON text."""
    try:
        return None if text is None else parse_json(text)
    except ValueError:
        return text


def _is_same_number(given, got, in_lines):
    if isinstance(given, float) and math.isnan(given):
        return (got is None and in_lines) or (isinstance(got, float) and math.isnan(got))
    if type(got) is Digits and float(got) == given and isinstance(given, float):
        return struct.pack("d", float(got)) == struct.pack("d", given)
    if type(got) is Digits:
        # The shortest digits of a double stand for that double.
        return Decimal(got) == given or (Decimal(repr(float(got))) == Decimal(got) and float(got) == given)
    if type(got) is str and in_lines and re.fullmatch(r"-?[\d.]+(E[+-]\d+)?", got):
        return not isinstance(given, float) and Decimal(got) == given
    return type(got) in (int, float, Decimal) and got == given


def is_same(given, got, is_text=False, in_lines=False):
    """`is_text` allows for the spellings of JSON, and `in_lines` for those of JSON Lines. An absent key is null."""
    if type(given) in (int, float, Decimal):
        return _is_same_number(given, got, in_lines)
    if isinstance(given, tuple) and isinstance(got, dict):
        got = [got["key"], got["value"]]
    if isinstance(given, list | tuple):
        is_alike = isinstance(got, list | tuple) and len(got) == len(given)
        return is_alike and all(is_same(*pair, is_text, in_lines) for pair in zip(given, got, strict=True))
    if isinstance(given, dict):
        return isinstance(got, dict) and all(is_same(given.get(k), got.get(k), is_text, in_lines) for k in given | got)
    if is_text and type(got) is str:
        if isinstance(given, Time):
            return _parse_time(got) == given
        given = given.hex() if isinstance(given, bytes) else str(given) if isinstance(given, uuid.UUID) else given
    return type(got) is type(given) and got == given
