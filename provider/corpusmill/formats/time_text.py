"""Arrow's times as text. Python's own types have no nanoseconds and no year 10000."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_DAY_SECONDS = 86_400
# Arrow's calendar ends with the year 32767, and beyond it Arrow spells another date without complaint.
_CALENDAR_DAYS = 11_000_000


def _duration(ticks: int, digits: int) -> str:
    """In ISO 8601, since a bare number would lose its unit."""
    seconds, fraction = divmod(abs(ticks), 10**digits)
    return f"{'-' * (ticks < 0)}PT{seconds}{f'.{fraction:0{digits}}' if digits else ''}S"


def _ticks(array: pa.Array) -> pa.Array:
    return array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())


def _instants(array: pa.Array) -> list[str | None]:
    unit = "D" if array.type == pa.date32() else getattr(array.type, "unit", "ms")
    day = 1 if unit == "D" else _DAY_SECONDS * 10 ** _DIGITS[unit]
    zone, ticks = getattr(array.type, "tz", None), _ticks(array).fill_null(0).to_numpy().astype(np.int64)
    limit = min(_CALENDAR_DAYS * day, 2**63 - day)
    is_odd = (ticks > limit) | (ticks < -limit)
    if array.type == pa.date64():
        is_odd |= ticks % day != 0
    elif zone:
        try:
            local = _ticks(pc.local_timestamp(pc.if_else(is_odd, None, array))).fill_null(0).to_numpy()
        except pa.ArrowInvalid:  # This machine does not know the zone.
            return _instants(array.view(pa.timestamp(unit, "UTC")))
        # Offsets of long ago have seconds, which Arrow leaves out.
        is_odd |= (local - ticks) % (60 * 10 ** _DIGITS[unit]) != 0
    texts: list[str | None] = pc.if_else(is_odd, None, array).cast(pa.string()).to_pylist()
    for row in np.flatnonzero(is_odd):
        days, rest = divmod(int(ticks[row]), day)
        clock = str(np.array(rest, f"datetime64[{unit}]")).partition("T")[2]
        time = "" if pa.types.is_date(array.type) and not rest else f" {clock}"
        texts[row] = f"{np.datetime64(days, 'D')}{time}{'Z' if zone else ''}"
    return texts


def time_texts(array: pa.Array) -> list[str | None]:
    if pa.types.is_duration(array.type):
        digits = _DIGITS[array.type.unit]
        return [None if ticks is None else _duration(ticks, digits) for ticks in _ticks(array).to_pylist()]
    return list(array.cast(pa.string()).to_pylist()) if pa.types.is_time(array.type) else _instants(array)
