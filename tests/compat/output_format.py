"""Describes the files, columns and keys of the sample's outputs, for `breaks.py`."""

import json
import re
from collections import defaultdict

import pyarrow.parquet as pq

from tests.compat.breaks import path

OUTPUTS = ("plain", "daily")
# What these hold is private: it depends on how the work was divided.
_OPAQUE_KEYS = {"counts", "part"}


def _keys(at, value):
    kind = "number" if type(value) in (int, float) else type(value).__name__
    yield at, None if value is None else kind
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _keys(
                path(at, "FILE" if name.startswith("/") else name), None if name in _OPAQUE_KEYS else inner
            )
    elif isinstance(value, list):
        for inner in value:
            yield from _keys(path(at, "[]"), inner)


def _contents(at, file):
    yield at, None
    if file.suffix == ".parquet":
        yield from ((path(at, field.name), str(field.type)) for field in pq.read_schema(file))
    elif file.suffix in (".json", ".jsonl"):
        content = file.read_bytes()
        for record in map(json.loads, content.splitlines() if file.suffix == ".jsonl" else [content]):
            yield from _keys(path(at, record["event"]) if "/events/" in at else at, record)


def _pattern(name):
    name = re.sub(r"/events/.*", "/events/*.jsonl", name)
    return re.sub(r"part-\d+", "part-*", re.sub(r"/datasets/\w+", "/datasets/ID", name))


def output_format(sample):
    types = defaultdict(set)
    for file in (file for output in OUTPUTS for file in (sample / output).rglob("*") if file.is_file()):
        name = file.relative_to(sample)
        if name.parts[1] not in ("work", ".leases"):
            for item, kind in _contents(_pattern(str(name)), file):
                types[item] |= {kind} - {None}
    return {item: {"has": sorted(kinds)} if kinds else {} for item, kinds in sorted(types.items())}
