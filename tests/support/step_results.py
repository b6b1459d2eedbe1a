"""What each piece of a fixed run holds. `python -m tests.support.step_results` records it for `test_versions.py`.

A piece's name is a hash of its step's version and arguments, and a later run trusts whatever is stored under it. So a
name must stand for one content for ever, and recording only ever adds names and drops those that are out of use.
"""

import hashlib
import json
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from corpusmill.runtime import pieces
from tests.support.data import ROOT, SAMPLE, write_jsonl
from tests.support.inline import Mill

RECORD = ROOT / "tests" / "unit" / "stages" / "step_results.json"
_TOWN = ROOT / "tests" / "compat" / "releases" / "0.1.0" / "sample"


def _portable(text, folder):
    """JSON without what differs between machines: paths, the identities of files, and the last digits of floats."""

    def without_identity(found):
        return {name: found[name] for name in ("name", "size")} if {"modified", "size"} <= set(found) else found

    value = json.loads(
        text.replace(str(folder), ""), object_hook=without_identity, parse_float=lambda digits: round(float(digits), 4)
    )
    return json.dumps(value, sort_keys=True).encode()


def _content(file, folder):
    if file.suffix == ".json":
        return _portable(file.read_text(), folder)
    if file.suffix not in (".parquet", ".arrow"):
        return file.read_bytes()
    table = pq.ParquetFile(file).read() if file.suffix == ".parquet" else pa.ipc.open_file(file).read_all()
    return _portable(json.dumps([list(map(str, table.schema.types)), table.to_pylist()], default=repr), folder)


def _curate(folder):
    mill = Mill(folder)
    shutil.copytree(SAMPLE, mill.input, dirs_exist_ok=True)
    shutil.copy(_TOWN / "input" / "town.jsonl", mill.input)
    for name in ("quiz.jsonl", "tokenizer.json"):
        shutil.copy(_TOWN / name, folder)
    write_jsonl(mill.input / "halves.jsonl", [{"text": "Half a star.", "stars": 0.5, "meta": "none"}])
    with mock.patch("corpusmill.stages.plan.run.shard_size", lambda total: 8000):
        mill.curate(
            **dict.fromkeys(["dedup", "pii", "toxicity", "repair"], True),
            max_error_rate=0.2,
            language={"keep": ["en", "de", "ja"]},
            quality={"rules": ["junk", "gopher_repetition", "c4"]},
            block={"sites": ["adverts.example"]},
            boilerplate={"min_documents": 2},
            decontaminate={"benchmarks": [folder / "quiz.jsonl"]},
            tokenize={"tokenizer": folder / "tokenizer.json", "shuffle_seed": 1},
        )
    return mill.output / "work"


def step_results(folder):
    """The digest of each piece's and summary's files, by its name."""
    hashing = SimpleNamespace(
        xxh3_128_hexdigest=lambda data: xxhash.xxh3_128_hexdigest(_portable(data.decode(), folder))
    )
    with mock.patch.object(pieces, "xxhash", hashing):
        work = _curate(folder)
    digests = defaultdict(hashlib.sha256)
    for file in sorted(work.glob("[!.]*/*")):
        # These are lists for `clean`, and copies of files under their own checksums.
        if not file.name.endswith(".needs.json") and file.parent.name != "models":
            name, _, suffix = file.name.partition(".")
            digests[f"{file.parent.name}/{name[:16]}"].update(suffix.encode() + _content(file, folder))
    return {name: digest.hexdigest()[:16] for name, digest in sorted(digests.items())}


def steps_of(names):
    return sorted({name.partition("/")[0] for name in names})


def changed_steps(then, now):
    """Those with another content under the same name."""
    return steps_of(name for name in then.keys() & now.keys() if then[name] != now[name])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        results = step_results(Path(scratch).resolve())
    if changed := changed_steps(json.loads(RECORD.read_text()), results):
        sys.exit(f"Nothing was recorded. Raise the version of the first of these steps to run: {', '.join(changed)}")
    RECORD.write_text(json.dumps(results, indent=0) + "\n")
