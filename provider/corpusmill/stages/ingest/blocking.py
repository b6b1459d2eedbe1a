"""Block lists: hashed once by `plan`, and looked up for each document's URL."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from corpusmill.recipe.models import Recipe
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.stages.ingest.list_files import entries_in, entry_of
from corpusmill.store import models
from corpusmill.store.folder import File
from corpusmill.store.listing import list_input
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import Array
from corpusmill.text.urls import entries_covering


def _files(location: str) -> dict[str, str]:
    """Each file's name, and where to read it."""
    if location.startswith(("http://", "https://", "hf://")):
        return {location: models.fetch(location, "The block list", may_change=True)}
    listed = list_input(location, what="block list")
    return {file.location: file.location for file in listed if len(listed) == 1 or not file.name.startswith(".")}


def pin_block(recipe: Recipe, work: WorkFolder) -> dict[str, Any] | None:
    if (settings := recipe.block) is None:
        return None
    lists = [{name: models.keep(work, file) for name, file in _files(at).items()} for at in settings.lists]
    return {"sites": list(settings.sites), "lists": lists, "categories": settings.categories, "field": settings.field}


@step(version=5)
def block_list(
    work: WorkFolder, key: str, sites: list[str], lists: list[dict[str, str]], categories: list[str]
) -> File:
    """Each of `lists` has the files that one location names, with their names in the work folder."""
    contents = ({location: models.read_kept(work, name) for location, name in files.items()} for files in lists)
    spelt = chain((entry_of(site, "block.sites") for site in sites), entries_in(contents, categories))
    hashes = np.fromiter((xxh3_64_intdigest(one.encode()) for one in spelt), np.uint64)
    return work.store_table(f"{key}.parquet", pa.table({"digest": np.unique(hashes)}))


def hashed_list(job: Job, pinned: dict[str, Any]) -> File:
    return job.compute("block lists", [block_list(pinned["sites"], pinned["lists"], list(pinned["categories"]))])[0]


def check_block(job: Job, pinned: dict[str, Any]) -> None:
    """Hashing the lists finds their bad lines, and spares each task of `ingest` that work."""
    hashed_list(job, pinned)


@lru_cache(1)
def _entries(work_location: str, hashed: File) -> Array:
    return np.asarray(WorkFolder(work_location).load_table(hashed)["digest"])


def reasons_for(work: WorkFolder, hashed: File, urls: Sequence[str | None]) -> pa.Array:
    """Null for a URL that the hashed list does not cover."""
    entries = _entries(work.location, hashed)

    def reason(url: str | None) -> str | None:
        covering = list(entries_covering(url or ""))
        hashes = np.array([xxh3_64_intdigest(spelt.encode()) for spelt, _ in covering], np.uint64)
        hits = np.flatnonzero(entries.take(entries.searchsorted(hashes), mode="clip") == hashes)
        return None if not len(hits) else "blocked_domain" if covering[hits[0]][1] else "blocked_url"

    return pa.array(map(reason, urls), pa.string(), size=len(urls))
