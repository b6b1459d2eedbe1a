"""`where`: conditions on the input's own fields. CSV holds only text, so a value's type matters as little as it can."""

import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.errors import UserError
from corpusmill.stages.shared.field_values import values_of

Conditions = Sequence[tuple[str, Mapping[str, Any]]]
"""Each field with its condition, as the recipe writes it."""
_DATE = re.compile(r"\d{4}-\d\d")
_SEPARATED = re.compile(r"-?\d{1,3}([., '\xa0\u202f]\d{3}){1,6}([.,]\d{1,9})?|-?\d{1,9},\d{1,9}")
_OURS = ("id", "source_file")


def _number(value: Any) -> Decimal | None:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return None if number.is_nan() else number


def _text(value: Any) -> str:
    return str(value).lower() if str(value).lower() in ("true", "false") else str(value)


def _among(listed: Sequence[Any]) -> Callable[[Any], bool]:
    """Two texts are compared as texts, so the version 3.10 is not 3.1."""
    texts, numbers = set(map(_text, listed)), set(map(_number, listed)) - {None}
    true_numbers = {_number(one) for one in listed if not isinstance(one, str)} - {None}
    return lambda value: (
        _text(value) in texts or _number(value) in (true_numbers if isinstance(value, str) else numbers)
    )


def _sign(value: Any, limit: Any) -> int | None:
    """None if they cannot be compared. Of a time, only as much counts as the limit has, so a date covers its day."""
    if (number := _number(limit)) is not None and (own := _number(value)) is not None:
        return (own > number) - (own < number)
    if number is not None and isinstance(value, str) and _SEPARATED.fullmatch(value.strip()):
        raise UserError(f"where: {value!r} could mean several numbers. Save them as 1200.5, without other separators")
    if not isinstance(value, str) or ((number is not None or _DATE.match(limit)) and not _DATE.match(value)):
        return None
    limit = str(limit).replace("T", " ")
    start = value.replace("T", " ")[: len(limit)]
    return int(start > limit) - int(start < limit)


def _test(condition: Mapping[str, Any]) -> Callable[[Any], bool]:
    """A list, such as a file's licences, passes if all its items do."""
    allowed, refused = _among(condition["in"] or ()), _among(condition["not_in"] or ())
    least, most = condition["min"], condition["max"]

    def passes(value: Any) -> bool:
        if isinstance(value, list) and value:
            return all(map(passes, value))
        if value in (None, "", []):
            return condition["in"] is None and least is None and most is None and not (value == "" and refused(value))
        return (
            (condition["in"] is None or allowed(value))
            and not refused(value)
            and (least is None or _sign(value, least) in (0, 1))
            and (most is None or _sign(value, most) in (0, -1))
        )

    return passes


def failed_conditions(table: pa.Table, conditions: Conditions) -> tuple[pa.Array, list[str]]:
    """Each document's reason or null, and the fields that any of them has."""
    reasons, found = [], []
    for field, condition in conditions:
        values = table[field].to_pylist() if field in _OURS else values_of(table, field)
        found += [field] * (values.count(None) < len(values))
        passed = pa.array(map(_test(condition), values), pa.bool_(), size=len(values))
        reasons.append(pc.if_else(passed, None, f"where_{field}"))
    return pc.coalesce(*reasons), found
