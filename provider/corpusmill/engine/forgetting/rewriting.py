"""The files of a data set that change when some documents are taken out. The mix keeps its order."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, field

import numpy as np
import pyarrow as pa

from corpusmill.engine.forgetting.finding import Document, Place
from corpusmill.engine.forgetting.published import Published, rows_with, tokens_stem
from corpusmill.formats import datatrove, jsonl_output, megatron
from corpusmill.formats.index import MANIFEST
from corpusmill.report.files import EXAMPLES
from corpusmill.runtime.pieces import fingerprint
from corpusmill.stages.shared.forgotten import FORGOTTEN
from corpusmill.stages.shared.groups import Numbers
from corpusmill.stages.shared.index_files import footer_of
from corpusmill.store.folder import parquet_bytes

Changes = Iterator[tuple[str, bytes | None]]
"""Each file's new content, or None if it goes."""


@dataclass
class Removed:
    """For the report. It is complete once all changes have been taken."""

    tokens: dict[Place, int] = field(default_factory=dict)
    from_mix: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """By split, source, and what is counted."""


def language_of(document: Document) -> str:
    return document.place[0].split("/")[1].removeprefix("language=")


def _rows_by_file(places: Iterable[Place]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for name, row in places:
        rows[name].append(row)
    return rows


def _without(table: pa.Table, rows: Sequence[int] | Numbers) -> bytes | None:
    kept = table.take(np.delete(np.arange(len(table)), rows))
    return bytes(parquet_bytes(kept)) if len(kept) else None


def _token_files(dataset: Published, stem: str, stays: Numbers) -> tuple[dict[str, bytes | None], int]:
    """With only the tokens that stay, and how many sequences are lost whole."""
    settings, lengths = dataset.recipe.tokenize, dataset.sequence_lengths(stem)
    assert settings
    left = np.add.reduceat(stays, np.cumsum(lengths) - lengths, dtype=np.int64)
    ids, left = dataset.token_ids(stem)[stays].tobytes(), left[left > 0]
    files = {f"{stem}.bin": ids, f"{stem}.idx": megatron.index(left, dataset.dtype)}
    if settings.format == "datatrove":
        metadata = datatrove.metadata(settings.tokenizer, dataset.dtype, int(left.sum())).encode()
        files = {f"{stem}.ds": ids, f"{stem}.ds.index": datatrove.index(left), f"{stem}.ds.metadata": metadata}
    if dataset.folder.measure(f"{stem}.mask"):
        files[f"{stem}.mask"] = np.frombuffer(dataset.folder.read(f"{stem}.mask"), np.uint8)[stays].tobytes()
    return {name: content if ids else None for name, content in files.items()}, len(lengths) - len(left)


def _spans(ids: Numbers, lengths: Numbers, rows: Iterable[int]) -> list[bytes]:
    ends = np.cumsum(lengths)
    return [ids[ends[row] - lengths[row] : ends[row]].tobytes() for row in rows]


def _documents(dataset: Published, documents: Sequence[Document], removed: Removed, spelt: set[bytes]) -> Changes:
    """`spelt` gains the tokens of each."""
    for name, rows in _rows_by_file(one.place for one in documents).items():
        if name.endswith(".parquet"):
            yield name, _without(dataset.folder.read_table(name), rows)
        else:
            gone, codec = set(rows), jsonl_output.CODECS.get(name.rpartition(".")[2])
            lines = b"".join(line for row, line in enumerate(dataset.lines(name)) if row not in gone)
            yield name, (pa.compress(lines, codec, asbytes=True) if codec else lines) if lines else None
        if dataset.recipe.tokenize:
            lengths = dataset.sequence_lengths(stem := tokens_stem(name))
            removed.tokens |= {(name, row): int(lengths[row]) for row in rows}
            spelt.update(_spans(dataset.token_ids(stem), lengths, rows))
            stays = np.repeat(~np.isin(np.arange(len(lengths)), rows), lengths)
            yield from _token_files(dataset, stem, stays)[0].items()


def _mix(dataset: Published, ids: set[str], spelt: set[bytes], removed: Removed) -> Changes:
    for name in dataset.parquet_files("mix"):
        table, stem, split = dataset.folder.read_table(name), name.removesuffix(".parquet"), name.split("/")[1]
        if not len(named := rows_with(table["id"], ids)):
            continue
        lengths = table["tokens"].to_numpy()
        spans = _spans(dataset.token_ids(stem), lengths, named)
        rows = [row for row, span in zip(named.tolist(), spans, strict=True) if span in spelt]
        for row in rows:
            source = table["source_name"][row].as_py() or ""
            removed.from_mix.update({(split, source, "documents"): 1, (split, source, "tokens"): int(lengths[row])})
        files, lost = _token_files(dataset, stem, np.repeat(~np.isin(np.arange(len(table)), rows), lengths))
        removed.from_mix[split, "", "sequences"] += lost
        yield from (files | {name: _without(table, rows)}).items()


def _index(dataset: Published, documents: Sequence[Document]) -> Changes:
    """Its lookup tables go, since they name rows. A later run makes them again in its work folder."""
    manifest, rows = dict(dataset.index), _rows_by_file(one.in_index for one in documents)
    yield from ((name, None) for names in manifest.pop("lookups", {}).values() for name in names)
    files, footers, checksum = {}, dict[str, object](), 0
    for name, count in manifest["files"].items():
        digests = dataset.folder.read_table(name, ["digest"])["digest"].to_pylist()
        checksum += sum(map(int.from_bytes, digests)) - sum(int.from_bytes(digests[row]) for row in rows.get(name, ()))
        footer = manifest.get("footers", {}).get(name)
        if name in rows:
            yield name, (content := _without(dataset.folder.read_table(name), rows[name]))
            footer = content and astuple(footer_of(pa.py_buffer(content)))
        if left := count - len(rows.get(name, ())):
            files[name] = left
            footers |= {name: footer} if footer else {}
    manifest |= {"checksum": fingerprint(checksum), "files": files, "footers": footers}
    yield MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n"


def _signals(dataset: Published, documents: Sequence[Document]) -> Changes:
    places = {tuple(one.about.values()) for one in documents}
    columns, ids = list(documents[0].about), {one.about["id"] for one in documents}
    for name in dataset.parquet_files("signals"):
        if len(named := rows_with(dataset.folder.read_table(name, ["id"])["id"], ids)):
            table = dataset.folder.read_table(name)
            about = table.select(columns).take(named).to_pylist()
            yield (
                name,
                _without(table, [row for row, one in zip(named, about, strict=True) if tuple(one.values()) in places]),
            )


def _dropped(dataset: Published, documents: Sequence[Document]) -> Changes:
    names = dataset.parquet_files("dropped")
    rows = [one.about | {"stage": "split", "reason": FORGOTTEN, "language": language_of(one)} for one in documents]
    table = pa.Table.from_pylist(rows, dataset.folder.read_table(names[0]).schema)
    yield f"dropped/part-{len(names):06}.parquet", bytes(parquet_bytes(table))


def changes(dataset: Published, documents: Sequence[Document], examples: bytes | None, removed: Removed) -> Changes:
    if examples:
        yield EXAMPLES, examples
    if documents:
        spelt: set[bytes] = set()
        yield from _documents(dataset, documents, removed, spelt)
        yield from _mix(dataset, {one.about["id"] for one in documents}, spelt, removed)
        for part in (_index, _signals, _dropped):
            yield from part(dataset, documents)
