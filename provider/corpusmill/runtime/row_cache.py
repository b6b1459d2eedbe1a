"""Takes over what earlier runs computed for the same documents, although the shards around them have changed.

An added file moves the borders of the shards after it, and may remove duplicates from any of them. So a result is
stored beside its row's key, which is a hash of all that the function was given. A shard names its predecessors, the
earlier shards that probably held its documents, and a piece looks in their results first. A wrong or missing hint
only costs time.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Step, fingerprint
from corpusmill.runtime.row_keys import ROW_KEY
from corpusmill.store.folder import File, parquet_bytes
from corpusmill.store.work import DamagedFileError, WorkFolder

FOLDERS = _RESULTS, _RECENT = "known_rows", "recent_shards"
# Two shards that share a tenth of their documents then have a sample in common 19 times in 20.
_SAMPLE_SIZE = 32
_RECENT_RUNS = 3
_BYTES_WORTH_A_SLICE = 8192

Load = Callable[[WorkFolder, Sequence[File]], Iterator[pa.Table]]


class HasPredecessors(Protocol):
    @property
    def identity(self) -> str: ...

    @property
    def predecessors(self) -> Sequence[str]: ...


def sample_of(hashes: NDArray[Any]) -> str:
    """The lowest few of a shard's 32-bit hashes. Shards that overlap are likely to share one."""
    return np.unique(hashes).astype("<u4")[:_SAMPLE_SIZE].tobytes().hex()


def find_predecessors(job: Job, samples: dict[str, str]) -> dict[str, list[str]]:
    """For each shard's identity, those of the last runs' shards that it overlaps, the newest first."""
    run = job.run
    name = f"{_RECENT}/{fingerprint(job.stage.name, run.output.location, run.date and run.date.name)}"
    job.needed.add(name)
    recent = [shards for shards in job.work.intact_record(f"{name}.json") or [] if shards != samples]
    job.work.store_record(f"{name}.json", [samples, *recent][:_RECENT_RUNS])

    def hashes(sample: str) -> list[int]:
        return list(np.frombuffer(bytes.fromhex(sample), "<u4").tolist())

    found: dict[str, dict[str, None]] = {identity: {} for identity in samples}
    for shards in recent:
        holders = defaultdict(list)
        # A shard that is still there keeps its own documents.
        for identity in (identity for identity in shards if identity not in samples):
            for value in hashes(shards[identity]):
                holders[value].append(identity)
        for identity, sample in samples.items() if holders else ():
            # A text with very many copies is in every sample, and says nothing.
            found[identity] |= dict.fromkeys(one for value in hashes(sample) for one in holders.get(value, [])[:2])
    return {identity: list(earlier) for identity, earlier in found.items()}


def _tables(work: WorkFolder, files: Sequence[File]) -> Iterator[pa.Table]:
    return map(work.load_table, files)


def _chosen(table: pa.Table, is_chosen: NDArray[np.bool_]) -> pa.Table:
    """Arrow's filter copies a list item by item, so long runs of rows are taken as slices."""
    runs = np.flatnonzero(np.diff(is_chosen, prepend=False, append=False)).reshape(-1, 2).tolist()
    if not 0 < len(runs) * _BYTES_WORTH_A_SLICE < table.nbytes:
        return table.filter(is_chosen)
    return pa.concat_tables(table[start:stop] for start, stop in runs)


@dataclass(frozen=True)
class RowCache:
    """Of one function on one shard. It changes no result, so it adds nothing to a piece's fingerprint."""

    own: str = field(compare=False)
    earlier: Sequence[str] = field(compare=False)

    @classmethod
    def of(cls, job: Job, shard: HasPredecessors, step: Step[Any, Any], *function: object) -> "RowCache":
        """`function` is all that a row's result depends on besides the row."""
        name = fingerprint(step.name, step.version, function)
        own, *earlier = (f"{_RESULTS}/{fingerprint(name, one)}" for one in (shard.identity, *shard.predecessors))
        job.needed.add(own)
        return cls(own, earlier)

    def remember(self, work: WorkFolder, files: Sequence[File]) -> None:
        work.store_record(f"{self.own}.json", files)

    def known(self, work: WorkFolder, keys: pa.Array, load: Load = _tables) -> list[pa.Table]:
        """The stored results for any of the keys, with their `ROW_KEY`."""
        found = []
        for name in (self.own, *self.earlier):
            files = [File(**file) for file in work.intact_record(f"{name}.json") or ()] if len(keys) else []
            with suppress(DamagedFileError):
                for table in load(work, files) if files else ():
                    found.append(own := _chosen(table, np.asarray(pc.is_in(table[ROW_KEY], keys))))
                    keys = keys.take(unknown_rows(keys, [own]))
        return [table for table in found if len(table)]

    def complete(
        self,
        work: WorkFolder,
        keys: pa.Array,
        given: pa.Table,
        compute: Callable[[pa.Table], pa.Table],
        load: Load = _tables,
    ) -> tuple[pa.Table, int]:
        """A result with its key for each given row, and how many of them had to be computed."""
        known = self.known(work, keys, load)
        rows = unknown_rows(keys, known)
        if len(rows):
            known.insert(0, compute(given.take(rows) if known else given).append_column(ROW_KEY, keys.take(rows)))
        return in_order(keys, known), len(rows)


def unknown_rows(keys: pa.Array, known: Sequence[pa.Table]) -> NDArray[Any]:
    values = pa.concat_arrays([keys[:0], *(chunk for table in known for chunk in table[ROW_KEY].chunks)])
    return np.flatnonzero(~np.asarray(pc.is_in(keys, values)))


def in_order(keys: pa.Array, results: Sequence[pa.Table]) -> pa.Table:
    """A row for each key, which is null where the key is."""
    # Parquet renames a list's items. With its names, new and stored results are written as the same bytes.
    schema = pq.read_schema(parquet_bytes(results[0].schema.empty_table())).remove_metadata()
    table = pa.concat_tables(one.cast(schema) for one in results).combine_chunks()
    stored = table[ROW_KEY].combine_chunks()
    return table if stored.equals(keys) else table.take(pc.index_in(keys, stored))
