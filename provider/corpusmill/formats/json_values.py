"""One JSON record, from its bytes."""

import json
from typing import Any

import numpy as np

from corpusmill.formats.records import BATCH_BYTES
from corpusmill.formats.rows import Record

MAX_DEPTH = 512
"""Below the point where any version of Python runs out of stack, which differs between them."""

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def _object(pairs: list[tuple[str, Any]]) -> Record:
    """The last value of a repeated key counts, as for most readers. One that it would hide is kept as `KEY_N`."""
    record = dict(pairs)
    if len(record) < len(pairs):
        for number, (key, value) in enumerate(pairs, 1):
            if json.dumps(value) != json.dumps(record[key]):
                while key in record:
                    key += f"_{number}"
                record[key] = value
    return record


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_object)


def _is_too_deep(line: bytes) -> bool:
    if len(line) <= MAX_DEPTH or line.count(b"[") + line.count(b"{") <= MAX_DEPTH:
        return False
    marks = line.replace(b"\\\\", b"").replace(b'\\"', b"").translate(bytes.maketrans(b"{}", b"[]"), _NOT_STRUCTURE)
    depth = quotes = 0
    for start in range(0, len(marks), BATCH_BYTES):
        chunk = np.frombuffer(marks[start : start + BATCH_BYTES], np.uint8)
        seen = quotes + np.cumsum(chunk == ord('"'))
        depths = depth + np.cumsum(((chunk == ord("[")).astype(np.int8) - (chunk == ord("]"))) * (seen % 2 == 0))
        if depths.max() > MAX_DEPTH:
            return True
        depth, quotes = depths[-1], seen[-1]
    return False


def parse(line: bytes | str) -> Record | str:
    """The record, or the reason why the line is not one."""
    if isinstance(line, str):
        return line
    if _is_too_deep(line):
        return "too_deep"
    try:
        record = _DECODER.decode(line.decode().removeprefix("\ufeff"))
        if b"\\ud" in line or b"\\uD" in line:
            json.dumps(record, ensure_ascii=False).encode()
    except UnicodeDecodeError:
        return "invalid_utf8"
    except UnicodeEncodeError:
        return "lone_surrogate"
    except ValueError:
        return "invalid_json"
    return record if isinstance(record, dict) else "not_an_object"
