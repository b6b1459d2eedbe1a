"""Whether a published data set is as it was written.

`checksums.json` lists the size and checksum of each file. `report.json` is written last, and holds the checksums of
that list, of `report.html`, and of its own other content.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.formats import jsonl_output, megatron
from corpusmill.formats.index import MANIFEST
from corpusmill.report.files import PAGE, REPORT
from corpusmill.store.folder import FORMAT_VERSION, File, Folder, NewerFormatError, concurrently

CHECKSUMS = "checksums.json"


def _checksum(content: bytes) -> str:
    return File.of("", content).checksum


def _own_checksum(report: dict[str, Any]) -> str:
    return _checksum(json.dumps({key: value for key, value in report.items() if key != "checksums"}).encode())


def write_checksums(dataset: Folder, files: Iterable[File]) -> None:
    listed = {file.name: {"size": file.size, "checksum": file.checksum} for file in sorted(files, key=lambda f: f.name)}
    dataset.write_json(CHECKSUMS, {"algorithm": "xxh3_128", "files": listed}, indent=1)


def write_report(dataset: Folder, report: dict[str, Any], page: bytes) -> None:
    dataset.write(PAGE, page)
    report = {"format_version": FORMAT_VERSION, **report}
    own = {REPORT: _own_checksum(report), PAGE: _checksum(page), CHECKSUMS: _checksum(dataset.read(CHECKSUMS))}
    dataset.write_json(REPORT, report | {"checksums": own}, indent=2)


def _readable_report(dataset: Folder) -> dict[str, Any] | None:
    try:
        return dataset.read_json(REPORT, "documents", "recipe")
    except UserError:
        return None


def intact_report(dataset: Folder) -> dict[str, Any] | None:
    report = _readable_report(dataset) or {}
    checksums = report.get("checksums")
    return report if isinstance(checksums, dict) and checksums.get(REPORT) == _own_checksum(report) else None


def is_as_reported(dataset: Folder, report: dict[str, Any], name: str) -> bool:
    found = dataset.measure(name)
    return found is not None and found.checksum == report["checksums"].get(name)


def listed_files(dataset: Folder, report: dict[str, Any]) -> list[File] | None:
    """None if the list itself is damaged."""
    if not is_as_reported(dataset, report, CHECKSUMS):
        return None
    return [File(name, **listed) for name, listed in json.loads(dataset.read(CHECKSUMS))["files"].items()]


def damaged_files(dataset: Folder, files: Sequence[File]) -> dict[str, str]:
    """What is wrong with each that differs from its listing."""

    def fault(file: File) -> str | None:
        if (found := dataset.measure(file.name)) is None:
            return "is missing"
        if found.size != file.size:
            return f"has {found.size:,} bytes, and was written with {file.size:,}"
        return None if found == file else "has another checksum than it was written with"

    return {file.name: why for file, why in zip(files, concurrently(fault, files), strict=True) if why}


@dataclass(frozen=True)
class Verdict:
    faults: dict[str, str]
    """By the name of the file or folder."""
    files: int
    size: int
    has_checksums: bool = True


def _count_faults(dataset: Folder, report: dict[str, Any], sizes: dict[str, int]) -> Iterator[tuple[str, str]]:
    """All that can be told of a set without checksums: whether its files open, and hold what the report says."""
    rows: Counter[str] = Counter()
    for name, size in sizes.items():
        folder = name.partition("/")[0]
        try:
            if name.endswith(".parquet"):
                rows[folder] += len(dataset.read_table(name))
            elif name.startswith("documents/"):
                with pa.input_stream(
                    dataset.open(name), compression=jsonl_output.CODECS.get(name.rpartition(".")[2])
                ) as lines:
                    rows[folder] += lines.read().count(b"\n")
            elif name.endswith(".ds.index"):
                rows["tokens"] += size // 8
            elif name.endswith(".idx"):
                rows["tokens"] += len(megatron.lengths(dataset.read(name)))
            elif name.endswith((".bin", ".ds")):
                rows["token bytes"] += size
        except (pa.ArrowException, OSError, ValueError, megatron.HeaderError):
            yield name, "cannot be read"
    counted, recipe = report["documents"], report["recipe"]
    expected = {"dropped": counted["dropped"], "errors": counted["errors"]}
    expected |= dict.fromkeys(["documents", "index", *(["tokens"] if recipe["tokenize"] else [])], counted["kept"])
    if rows["signals"] < counted["kept"]:
        yield "signals/", f"holds {rows['signals']:,} records, fewer than the {counted['kept']:,} kept documents"
    if not sizes.get(MANIFEST):
        yield MANIFEST, "is missing or empty"
    for folder, count in expected.items():
        if rows[folder] != count:
            yield f"{folder}/", f"holds {rows[folder]:,} records, and the report says {count:,}"
    if recipe["tokenize"]:
        size = report["tokens"] * (2 if report["tokenizer"]["dtype"] == "uint16" else 4)
        if rows["token bytes"] != size:
            yield "tokens/", f"holds {rows['token bytes']:,} bytes of tokens, and the report's count needs {size:,}"


def verify(dataset: Folder) -> Verdict:
    sizes = {name: size for name, size in dataset.sizes().items() if not name.rpartition("/")[2].startswith(".")}
    totals = len(sizes), sum(sizes.values())
    try:
        readable = dataset.read_json(REPORT, "documents", "recipe")
    except NewerFormatError:
        return Verdict({REPORT: "is of a newer corpusmill, or is damaged; upgrade to check it"}, *totals)
    except UserError:
        readable = None
    if readable and "checksums" not in readable and CHECKSUMS not in sizes:
        return Verdict(dict(_count_faults(dataset, readable, sizes)), *totals, has_checksums=False)
    if (report := intact_report(dataset)) is None:
        return Verdict({REPORT: "is damaged" if REPORT in sizes else "is missing"}, *totals)
    faults = {name: "is missing or damaged" for name in (CHECKSUMS, PAGE) if not is_as_reported(dataset, report, name)}
    if (files := listed_files(dataset, report)) is not None:
        # A reader's glob would take a file that was added to one of the folders for a part of the data set.
        added = sorted(name for name in sizes.keys() - {file.name for file in files} if "/" in name)
        faults |= damaged_files(dataset, files) | dict.fromkeys(added, "is no part of the data set")
    return Verdict(faults, *totals)
