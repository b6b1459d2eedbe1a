"""An output's record of the documents that were taken down. It holds hashes, and no text, id or URL.

Each file in `OUTPUT/forgotten/` is a table whose rows have a `kind`, a `digest` and, for a text, a MinHash `signature`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash
from numpy.typing import NDArray

from corpusmill.errors import UserError
from corpusmill.recipe.models import Fuzzy, Recipe
from corpusmill.stages.shared.signatures import NO_DIGEST, SIGNATURE, signature_matrix
from corpusmill.store import models
from corpusmill.store.folder import File, Folder, parquet_bytes
from corpusmill.store.work import WorkFolder
from corpusmill.text.urls import page_of

FORGOTTEN = "forgotten"
"""The reason for the drop, and the name of the folder."""
_DIGEST = pa.binary(16)
_SCHEMA = pa.schema({"kind": pa.string(), "digest": _DIGEST, "signature": SIGNATURE})
_TEXT_KINDS = {True: "text", False: "text_of_shingles_version_1"}


def _digests(names: Iterable[str | None]) -> pa.Array:
    return pa.array([xxhash.xxh3_128_digest(name.encode()) if name else None for name in names], _DIGEST)


def _pages(urls: Iterable[str | None]) -> pa.Array:
    return _digests(url and page_of(url) for url in urls)


def _rows(kind: str, digests: Any, signatures: Any = None) -> pa.Table:
    signatures = pa.nulls(len(digests), SIGNATURE) if signatures is None else signatures
    return pa.table([pa.repeat(kind, len(digests)), digests, signatures], _SCHEMA)


@dataclass(frozen=True)
class Takedowns:
    table: pa.Table

    @classmethod
    def of_names(cls, ids: Iterable[str] = (), urls: Iterable[str] = ()) -> "Takedowns":
        return cls(pa.concat_tables([_rows("id", _digests(ids)), _rows("url", _pages(urls))]))

    @classmethod
    def of_texts(cls, texts: pa.Table, folds: bool = True) -> "Takedowns":
        """From their `digest` and `signature`. `folds` is false for those from an index of `shingles_version` 1."""
        texts = texts.filter(pc.not_equal(texts["digest"], pa.scalar(NO_DIGEST, _DIGEST)))
        return cls(_rows(_TEXT_KINDS[folds], texts["digest"], texts["signature"]))

    @classmethod
    def joined(cls, parts: Iterable["Takedowns"]) -> "Takedowns":
        table = pa.concat_tables([_SCHEMA.empty_table(), *(part.table for part in parts)])
        distinct = table.group_by(table.column_names, use_threads=False).aggregate([])
        return cls(distinct.sort_by([("kind", "ascending"), ("digest", "ascending")]).combine_chunks())

    def _of(self, *kinds: str) -> pa.Table:
        return self.table.filter(pc.field("kind").isin(kinds))

    def _has(self, digests: Any, *kinds: str) -> NDArray[np.bool_]:
        return np.asarray(pc.is_in(digests, self._of(*kinds)["digest"].combine_chunks(), skip_nulls=True))

    @property
    def has_urls(self) -> bool:
        return len(self._of("url")) > 0

    def names(self, ids: Sequence[str], urls: Sequence[str | None]) -> NDArray[np.bool_]:
        return self._has(_digests(ids), "id") | (self._has(_pages(urls), "url") if self.has_urls else False)

    def shingles(self) -> list[bool]:
        """The values of `folds` that its signatures were made with."""
        return [folds for folds, kind in _TEXT_KINDS.items() if len(self._of(kind))]

    def copies(self, texts: pa.Table, threshold: float, folds: bool) -> NDArray[np.bool_]:
        """Which of the texts, given by `digest` and `signature`, are among these or are as similar to one."""
        from corpusmill.text.lsh import band_keys, equal_values_needed
        from corpusmill.text.minhash import UNSIGNED

        found = self._has(texts["digest"], *_TEXT_KINDS.values())
        own, theirs = signature_matrix(self._of(_TEXT_KINDS[folds])), signature_matrix(texts)
        own = own[(own != UNSIGNED).any(axis=1)]
        keys, their_keys = band_keys(own, threshold), band_keys(theirs, threshold)
        order = np.argsort(keys, axis=None)
        firsts, lasts = (np.searchsorted(keys.ravel()[order], their_keys, side) for side in ("left", "right"))
        for row in np.flatnonzero((firsts < lasts).any(axis=1) & ~found):
            sharing = np.concatenate([order[first:last] for first, last in zip(firsts[row], lasts[row], strict=True)])
            equal = (own[np.unique(sharing // keys.shape[1])] == theirs[row]).sum(axis=1)
            found[row] = equal.max() >= equal_values_needed(threshold)
        return found


def threshold_of(recipe: Recipe) -> float:
    """Copies are kept out even by a recipe that does not deduplicate."""
    return min(Fuzzy().threshold, recipe.dedup.fuzzy.threshold if recipe.dedup and recipe.dedup.fuzzy else 1)


def record(output: Folder, takedowns: Takedowns) -> None:
    """A file is named by its checksum, and is never rewritten."""
    content = parquet_bytes(takedowns.table)
    output.write(f"{FORGOTTEN}/{File.of('', content).checksum}.parquet", content)


def recorded(outputs: Iterable[Folder]) -> Takedowns:
    def read(output: Folder, name: str) -> Takedowns:
        content = output.read(name)
        if name != f"{FORGOTTEN}/{File.of('', content).checksum}.parquet":
            raise UserError(
                f"{output.location}/{name} is damaged, so documents that were taken down could come back. "
                "Restore it, or delete it and run `corpusmill forget` again."
            )
        return Takedowns(pq.ParquetFile(pa.py_buffer(content)).read().cast(_SCHEMA))

    parts = [read(one, name) for one in outputs for name in one.names(FORGOTTEN) if name.endswith(".parquet")]
    return Takedowns.joined(parts) if parts else Takedowns(_SCHEMA.empty_table())


def pin_forgotten(recipe: Recipe, work: WorkFolder) -> str | None:
    """An earlier output no longer has the document in its index, so its takedowns count too."""
    earlier = (location.partition("/datasets/")[0] for location in (recipe.dedup.against if recipe.dedup else ()))
    table = recorded(map(Folder, dict.fromkeys([recipe.output, *earlier]))).table
    return models.keep_content(work, parquet_bytes(table)) if len(table) else None


def pinned_takedowns(work: WorkFolder, name: str) -> Takedowns:
    return Takedowns(pq.ParquetFile(pa.py_buffer(models.read_kept(work, name))).read().cast(_SCHEMA))
