"""The dedup index of a published data set."""

from dataclasses import dataclass

from corpusmill.errors import UserError
from corpusmill.formats.index import MANIFEST, SETTINGS
from corpusmill.store.folder import Folder


@dataclass(frozen=True)
class Index:
    dataset: str
    parts: dict[str, int]
    """The location of each, and its number of documents."""
    lookups: dict[str, list[str]]
    """The locations of the files of each lookup table that was published with it."""
    checksum: str
    folds: bool
    """False for an index of `shingles_version` 1."""


def index_of(dataset: str) -> Index:
    folder = Folder(dataset)
    if folder.read_json("report.json") is None:
        raise UserError(f"Cannot deduplicate against {dataset}: no such data set is published")
    manifest = folder.read_json(MANIFEST)
    if manifest is None:
        raise UserError(f"Cannot deduplicate against {dataset}: it has no index. Run its recipe again to get one.")
    folds = manifest["settings"].get("shingles_version") != 1
    wanted = SETTINGS if folds else SETTINGS | {"shingles_version": 1}
    if unlike := [name for name, value in wanted.items() if manifest["settings"].get(name) != value]:
        differences = ", ".join(f"{name} {manifest['settings'].get(name)} for {SETTINGS[name]}" for name in unlike)
        raise UserError(f"Cannot deduplicate against {dataset}: its index has other MinHash settings ({differences})")
    parts = {f"{dataset}/{name}": documents for name, documents in manifest["files"].items()}
    lookups = {table: [f"{dataset}/{name}" for name in names] for table, names in manifest.get("lookups", {}).items()}
    return Index(dataset, parts, lookups, manifest["checksum"], folds)
