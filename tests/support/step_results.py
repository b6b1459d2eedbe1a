"""What each piece of a fixed run holds. `python -m tests.support.step_results` records it for `test_versions.py`.

A piece's name is a hash of its step's version and arguments, and a later run trusts whatever is stored under it. So a
name must stand for one content for ever, and recording only ever adds names and drops those that are out of use.
"""

import gzip
import hashlib
import json
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from corpusmill.runtime import pieces, row_cache
from corpusmill.stages.label import answer_store
from corpusmill.stages.shared.forgotten import Takedowns, record
from corpusmill.store.folder import Folder
from tests.support.chat_server import ChatServer
from tests.support.data import ROOT, SAMPLE, prose, write_jsonl
from tests.support.inline import Mill
from tests.support.media import half, picture, saved, tar
from tests.support.word_vectors import write_model

RECORD = ROOT / "tests" / "unit" / "stages" / "step_results.json"
_TOWN = ROOT / "tests" / "compat" / "releases" / "0.1.0" / "sample"
_NO_RESULTS = ("manifests", "published", "models", answer_store.FOLDER, *row_cache.FOLDERS)
_ABOUT_BYTES = ("checksum", "offsets")


def _portable(text, folder):
    """JSON without what differs between machines: paths, times, the last digits of floats, and so all checksums."""

    def portable(found):
        if {"modified", "size"} <= set(found):
            return {name: found[name] for name in ("name", "size")}
        if set(found) == {"name", "size", "checksum"}:
            return found["name"]
        if "file_size" in found:
            return found["file"], found["rows"]
        return {name: value for name, value in found.items() if name not in _ABOUT_BYTES}

    text = re.sub("models/[0-9a-f]{32}", "models/", text.replace(str(folder), ""))
    value = json.loads(text, object_hook=portable, parse_float=lambda digits: round(float(digits), 4))
    return json.dumps(value, sort_keys=True).encode()


def _tables(file):
    if file.suffix == ".parquet":
        yield pq.ParquetFile(file).read()
        return
    source = pa.BufferReader(file.read_bytes())
    while source.tell() < source.size():
        yield pa.ipc.open_stream(source).read_all()


def _content(file, folder):
    if file.suffix == ".json":
        return _portable(file.read_text(), folder)
    if file.suffix not in (".parquet", ".arrows"):
        return file.read_bytes()
    tables = [[list(map(str, table.schema.types)), table.to_pylist()] for table in _tables(file)]
    return _portable(json.dumps(tables, default=repr), folder)


def _mix(mill, folder):
    """The steps of sources, chats, a ranking, a takedown and a mix of several rounds."""
    chats = [{"instruction": f"Where is gate {n}?", "output": f"Write to gate{n}@town.org."} for n in range(9)]
    record(Folder(str(mill.output)), Takedowns.of_names(["chats.jsonl:2"]))
    sources = {
        "prose": {"input": SAMPLE / "1-articles.jsonl", "filter": {"word_count": {"top": 0.8}}},
        "chats": {"input": write_jsonl(folder / "chats.jsonl", chats), "preset": "chat"},
    }
    with (
        mock.patch.multiple("corpusmill.stages.mix.dealing", FILE_BYTES=1000, FAN_OUT=2),
        mock.patch("corpusmill.runtime.selection.MOST_FETCHED_KEYS", 12),
    ):
        mill.curate(
            **dict.fromkeys(["quality", "pii"], True),
            dedup={"exact": False},
            sources=sources,
            tokenize={"tokenizer": folder / "tokenizer.json"},
            mix={"validation": 0.1, "sequence_length": 256},
        )


def _pictures(mill, folder):
    """As bitmaps, whose bytes do not depend on a library's version."""
    pictures = {"a": picture(1), "b": picture(2), "small": half(picture(1))}
    (folder / "pictures.tar").write_bytes(tar({f"{key}.bmp": saved(one, "BMP") for key, one in pictures.items()}))
    dedup = {"exact": False, "fuzzy": False, "images": True}
    mill.stages(["plan", "ingest", "image_dedup"], input=folder / "pictures.tar", dedup=dedup)


def _passages_and_paraphrases(mill, folder):
    """The vectors lie on the axes, so that no machine's rounding shows."""
    texts, passage = [f"w{n % 4} " * (1 + n) for n in range(12)], prose(0, 20)
    semantic = {"model": write_model(folder / "vectors", np.eye(4)), "languages": "en"}
    with mock.patch.multiple("corpusmill.stages.semantic.search", SEARCHED_WHOLE=4, VECTORS_PER_CENTRE=1):
        mill.stages(
            ["plan", "ingest", "semantic_dedup", "split", "substring_dedup"],
            sources={
                "words": {"input": write_jsonl(folder / "words.jsonl", [*texts, f"{passage} {passage}"])},
                "more": {"input": write_jsonl(folder / "more.jsonl", [f"Also: {passage}"])},
            },
            dedup={"exact": False, "fuzzy": False, "substring": {"min_bytes": 40}, "semantic": semantic},
        )


def _labels(mill, folder):
    with ChatServer(lambda prompt: str(len(prompt) % 2)) as server:
        llm = {"endpoint": server.endpoint, "model": "m", "prompt": "{text}", "labels": [0, 1], "sample": 3}
        texts = write_jsonl(folder / "to_label.jsonl", [f"Write to gate{n**3}@town.org, {n**2}" for n in range(5)])
        mill.stages(["plan", "ingest", "split", "label"], input=texts, classifiers={"edu": llm})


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
    # The steps that only a large compressed file and an earlier data set need.
    shutil.copytree(_TOWN / "plain", folder / "earlier")
    (packed := folder / "town.jsonl.gz").write_bytes(
        gzip.compress((mill.input / "town.jsonl").read_bytes(), 0, mtime=0)
    )
    with mock.patch("corpusmill.stages.plan.run.shard_size", lambda total: 1000):
        mill.stages(
            ["plan", "ingest", "exact_dedup", "fuzzy_dedup"],
            input=packed,
            max_error_rate=0.2,
            dedup={"against": folder / "earlier"},
        )
    _pictures(mill, folder)
    _passages_and_paraphrases(mill, folder)
    _labels(mill, folder)
    _mix(mill, folder)
    return mill.output / "work"


def step_results(folder):
    """The digest of each piece's files, by its name."""
    hashing = SimpleNamespace(
        xxh3_128_hexdigest=lambda data: xxhash.xxh3_128_hexdigest(_portable(data.decode(), folder))
    )
    with mock.patch.object(pieces, "xxhash", hashing):
        work = _curate(folder)
    digests = defaultdict(hashlib.sha256)
    for file in sorted(work.glob("[!.]*/*")):
        if file.parent.name not in _NO_RESULTS:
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
