"""Which pieces a manifest or a data set was made of, so that `clean` can tell what is still of use."""

from collections.abc import Iterable

from corpusmill.errors import UserError
from corpusmill.store.folder import Folder

SUFFIX = ".needs.json"


def write_needs(work: Folder, name: str, needed: Iterable[str], dataset: str | None = None) -> None:
    work.write_json(name + SUFFIX, {"dataset": dataset, "needs": sorted(needed)})


def read_needs(work: Folder, name: str) -> tuple[str | None, list[str]]:
    """The data set's location, if the list is a data set's, and the keys. A damaged list protects nothing."""
    try:
        stored = work.read_json(name + SUFFIX) or {}
    except UserError:
        stored = {}
    return stored.get("dataset"), stored.get("needs", [])
