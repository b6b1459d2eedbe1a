"""Which pieces a stage's summary or a data set was made of, so that `clean` can tell what is still of use."""

from collections.abc import Iterable

from corpusmill.store.folder import Folder

SUFFIX = ".needs.json"


def write_needs(work: Folder, key: str, needed: Iterable[str], dataset: str | None = None) -> None:
    work.write_json(key + SUFFIX, {"dataset": dataset, "needs": sorted(needed)})


def read_needs(work: Folder, key: str) -> tuple[str | None, list[str]]:
    """The data set's location, if the key is a data set's, and the keys."""
    stored = work.read_json(key + SUFFIX)
    return (stored["dataset"], stored["needs"]) if stored else (None, [])
