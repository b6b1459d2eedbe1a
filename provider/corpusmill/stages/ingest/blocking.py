"""Block lists: hashed once by `plan`, and looked up for each document's URL."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from corpusmill.errors import UserError
from corpusmill.formats.records import FIELD
from corpusmill.formats.streams import DAMAGE, unpacked
from corpusmill.recipe.models import Recipe
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.store import models
from corpusmill.store.folder import File
from corpusmill.store.listing import list_input
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import Array
from corpusmill.text.urls import entries_covering, entry

URL_FIELDS = ("url", "URL", "uri", "metadata.url", "meta.url")
_HOSTS_ADDRESS = re.compile(r"^(\d+\.\d+\.\d+\.\d+|[0-9a-f]*:[0-9a-f]*:\S*)\s+(?=\S)")


def _files(location: str) -> dict[str, str]:
    """Each file's name, and where to read it."""
    if location.startswith(("http://", "https://", "hf://")):
        return {location: models.fetch(location, "The block list", may_change=True)}
    listed = list_input(location, what="block list")
    return {file.location: file.location for file in listed if len(listed) == 1 or not file.name.startswith(".")}


def pin_block(recipe: Recipe, work: WorkFolder) -> dict[str, Any] | None:
    if (settings := recipe.block) is None:
        return None
    lists = {name: models.keep(work, file) for location in settings.lists for name, file in _files(location).items()}
    return {"sites": list(settings.sites), "lists": lists, "field": settings.field}


def _hashed(site: str, where: str) -> int:
    if (spelt := entry(site)) is None:
        raise UserError(f"{where}: {site[:80]!r} is neither a domain nor a URL")
    return xxh3_64_intdigest(spelt.encode())


def _listed(work: WorkFolder, location: str, name: str) -> Iterator[int]:
    is_empty = True
    try:
        lines = io.TextIOWrapper(unpacked(io.BytesIO(models.read_kept(work, name)), location), "utf-8-sig")
        for number, line in enumerate(lines, 1):
            sites, is_hosts_file = _HOSTS_ADDRESS.subn("", re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip())
            for site in sites.split() if is_hosts_file or not sites else [sites]:
                is_empty = False
                yield _hashed(site, f"{location}, line {number}")
    except (UnicodeDecodeError, *DAMAGE):
        raise UserError(f"The block list {location} is damaged, or is not text in UTF-8") from None
    if is_empty:
        raise UserError(f"The block list {location} is empty")


@step(version=4)
def block_list(work: WorkFolder, key: str, sites: list[str], lists: dict[str, str]) -> File:
    hashes = [np.array([_hashed(site, "block.sites") for site in sites], np.uint64)]
    hashes += [np.fromiter(_listed(work, location, name), np.uint64) for location, name in lists.items()]
    return work.store_table(f"{key}.parquet", pa.table({"digest": np.unique(np.concatenate(hashes))}))


def hashed_list(job: Job, pinned: dict[str, Any]) -> File:
    return job.compute("block lists", [block_list(pinned["sites"], pinned["lists"])])[0]


def check_block(job: Job, pinned: dict[str, Any]) -> None:
    """Hashing the lists finds their bad lines, and spares each task of `ingest` that work."""
    hashed_list(job, pinned)


@lru_cache(1)
def _entries(work_location: str, hashed: File) -> Array:
    return np.asarray(WorkFolder(work_location).load_table(hashed)["digest"])


def _inside(value: Any, steps: Sequence[str]) -> str | None:
    for name in steps:
        with suppress(ValueError, TypeError):
            value = json.loads(value)  # An object whose records disagree is kept as JSON.
        value = dict(value) if isinstance(value, list) and value and isinstance(value[0], tuple) else value
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, str) and value else None


def urls_of(table: pa.Table, field: str | None) -> list[str | None]:
    """A text's id may be its URL, and is then no field."""
    urls: list[str | None] = [None] * len(table)
    for name in [field] if field else URL_FIELDS:
        first, *steps = [name] if FIELD + name in table.column_names else name.split(".")
        if FIELD + first in table.column_names and None in urls:
            column = table[FIELD + first]
            # Only the URL is taken out of an object, since Python cannot hold every time that may lie beside it.
            while steps and pa.types.is_struct(column.type) and column.type.get_field_index(steps[0]) >= 0:
                column = pc.struct_field(column, [steps.pop(0)])
            values = [None] * len(column) if pa.types.is_struct(column.type) else column.to_pylist()
            urls = [url or _inside(value, steps) for url, value in zip(urls, values, strict=True)]
    ids = pc.if_else(pc.match_substring_regex(table["id"], "^https?://"), table["id"], None).to_pylist()
    return [url or id for url, id in zip(urls, ids, strict=True)]


def reasons_for(work: WorkFolder, hashed: File, urls: Sequence[str | None]) -> pa.Array:
    """Null for a URL that the hashed list does not cover."""
    entries = _entries(work.location, hashed)

    def reason(url: str | None) -> str | None:
        covering = list(entries_covering(url or ""))
        hashes = np.array([xxh3_64_intdigest(spelt.encode()) for spelt, _ in covering], np.uint64)
        hits = np.flatnonzero(entries.take(entries.searchsorted(hashes), mode="clip") == hashes)
        return None if not len(hits) else "blocked_domain" if covering[hits[0]][1] else "blocked_url"

    return pa.array(map(reason, urls), pa.string(), size=len(urls))
