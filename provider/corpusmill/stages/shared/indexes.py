"""The dedup index of a published data set."""

from dataclasses import dataclass

from corpusmill.errors import UserError
from corpusmill.formats.index import MANIFEST, SETTINGS
from corpusmill.report.integrity import CHECKSUMS
from corpusmill.stages.shared.index_files import Footer, PublishedFile
from corpusmill.store.folder import Folder


@dataclass(frozen=True)
class Index:
    dataset: str
    parts: list[tuple[PublishedFile, int]]
    """Each with its number of documents."""
    lookups: dict[str, list[PublishedFile]]
    """The files of each lookup table that was published with it."""
    folds: bool
    """False for an index of `shingles_version` 1."""


def index_of(dataset: str) -> Index:
    folder = Folder(dataset)
    if (report := folder.read_json("report.json")) is None:
        raise UserError(f"Cannot deduplicate against {dataset}: no such data set is published")
    manifest = folder.read_json(MANIFEST, "settings", "checksum", "files")
    if manifest is None:
        raise UserError(f"Cannot deduplicate against {dataset}: it has no index. Run its recipe again to get one.")
    folds = manifest["settings"].get("shingles_version") != 1
    wanted = SETTINGS if folds else SETTINGS | {"shingles_version": 1}
    if unlike := [name for name, value in wanted.items() if manifest["settings"].get(name) != value]:
        differences = ", ".join(f"{name} {manifest['settings'].get(name)} for {SETTINGS[name]}" for name in unlike)
        raise UserError(f"Cannot deduplicate against {dataset}: its index has other MinHash settings ({differences})")
    checksum = (report.get("checksums") or {}).get(CHECKSUMS, manifest["checksum"])

    def published(name: str) -> PublishedFile:
        footer = manifest.get("footers", {}).get(name)
        return PublishedFile(f"{dataset}/{name}", Footer(*footer) if footer else None, checksum)

    parts = [(published(name), documents) for name, documents in manifest["files"].items()]
    lookups = {table: list(map(published, names)) for table, names in manifest.get("lookups", {}).items()}
    return Index(dataset, parts, lookups, folds)
