"""fuzzy_dedup: MinHash and LSH, as partitioned shuffles.

Buckets only say which documents could matter to each other. Each connected component then goes to one task, which
walks it in the input's order and compares signatures. The result is that of one pass over the whole corpus.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.formats.index import PERMUTATIONS
from corpusmill.stages import exact_dedup, ingest
from corpusmill.stages import plan as planning
from corpusmill.stages.components import connect, read_edges, write_stars
from corpusmill.stages.duplicates import (
    Groups,
    Numbers,
    duplicates_table,
    files_of,
    first_own_document,
    numbers,
    row_of,
    with_earlier,
    write_pairs,
)
from corpusmill.stages.job import Job
from corpusmill.stages.plan import Plan
from corpusmill.stages.side_files import write_side_file
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result, fingerprint, step
from corpusmill.store.shuffle import read_partition, write_partitioned

_VERSION = 3
ROWS_PER_WALK = 100_000
_SIGNATURE = pa.binary(4 * PERMUTATIONS)
_MEMBERS = pa.schema({"signature": _SIGNATURE, "document": pa.int64(), "id": pa.string()})


def _matrix(table: pa.Table) -> Numbers:
    column = table["signature"].combine_chunks()
    width = column.type.byte_width
    values = np.frombuffer(column.buffers()[1] or b"", "<u4", len(column) * width // 4, column.offset * width)
    return values.reshape(-1, width // 4)


@step(version=2)
def signatures(work: Folder, key: str, shard: str, folds: bool) -> Result:
    from corpusmill.text import minhash

    def sign(texts: pa.Array) -> pa.Table:
        values = pa.py_buffer(minhash.signatures(texts, folds))
        column = pa.FixedSizeBinaryArray.from_buffers(_SIGNATURE, len(texts), [None, values])
        return pa.table({"signature": column})

    return write_side_file(work, key, shard, sign)


@step(_VERSION)
def fuzzy_bands(
    work: Folder, key: str, groups: Groups, group: int, signed: list[str | None], exact: list[str], threshold: float
) -> Result:
    from corpusmill.text.lsh import band_keys
    from corpusmill.text.minhash import UNSIGNED

    copies = numbers(read_partition(work, exact, group), "document") if exact else np.empty(0, np.int64)
    tables = [pa.table({"bucket": np.empty(0, np.uint64), "document": np.empty(0, np.int64)})]
    for table in groups.read(work, group, signed, ["signature"]):
        documents, matrix = numbers(table, "document"), _matrix(table)
        wanted = (matrix != UNSIGNED).any(axis=1) & ~np.isin(documents, copies)
        keys = band_keys(matrix[wanted], threshold)
        tables.append(pa.table({"bucket": keys.ravel(), "document": documents[wanted].repeat(keys.shape[1])}))
    bands = pa.concat_tables(tables).combine_chunks()
    del tables
    write_partitioned(work, f"{key}.arrow", bands, numbers(bands, "bucket") % groups.count, groups.count)
    return {"file": f"{key}.arrow"}


@step(_VERSION)
def fuzzy_buckets(work: Folder, key: str, groups: Groups, partition: int, bands: list[str]) -> Result:
    """At most one edge for each document, however many buckets it shares and however full they are."""
    from corpusmill.text.lsh import bucket_components

    table = read_partition(work, bands, partition).combine_chunks()
    return write_stars(work, key, *bucket_components(numbers(table, "bucket"), numbers(table, "document")), groups)


@step(_VERSION)
def fuzzy_members(
    work: Folder, key: str, groups: Groups, group: int, stars: list[str], shards: list[str], signed: list[str | None]
) -> Result:
    """Send each candidate's signature to its component's partition."""
    points, centres = read_edges(work, stars, group)
    members, first = np.unique(np.concatenate([points, centres]), return_index=True)
    own = groups.holding(members) == group
    members, component = members[own], np.concatenate([centres, centres])[first][own]
    tables = [_MEMBERS.empty_table()]
    named = [signatures and shard for shard, signatures in zip(shards, signed, strict=True)]
    for rows, ids in zip(
        groups.read(work, group, signed, ["signature"]), groups.read(work, group, named, ["id"]), strict=True
    ):
        documents = numbers(rows, "document")
        wanted = members[np.searchsorted(members, documents[0]) : np.searchsorted(members, documents[-1], "right")]
        tables.append(rows.append_column("id", ids["id"]).take(row_of(wanted)))
    table = pa.concat_tables(tables)
    write_partitioned(work, f"{key}.arrow", table, (component + (component >> 32)) % groups.count, groups.count)
    return {"file": f"{key}.arrow"}


@step(_VERSION)
def fuzzy_matches(
    work: Folder,
    key: str,
    groups: Groups,
    partition: int,
    members: list[str],
    threshold: float,
    first_own: int,
    folds: bool,
) -> Result:
    """The files come in the input's order, and only survivors are carried on, so a million copies cost no memory."""
    from corpusmill.text.lsh import find_twins

    found, held, survivors = [], [], 0
    for file in members:
        held.append(read_partition(work, [file], partition))
        # Survivors are walked again each time, so wait for as many new rows to keep the total linear.
        if file == members[-1] or sum(map(len, held)) >= 2 * survivors + ROWS_PER_WALK:
            table = pa.concat_tables(held)
            documents = numbers(table, "document")
            twins = find_twins(
                _matrix(table), threshold, int(np.searchsorted(documents, first_own)), only_settled=not folds
            )
            dropped = twins >= 0
            twin_ids = table["id"].take(twins[dropped])
            found.append(duplicates_table(documents[dropped], documents[twins[dropped]], twin_ids, "fuzzy_dedup"))
            held = [table.filter(~dropped & (folds | (documents < first_own)))]
            survivors = len(held[0])
    return write_pairs(work, key, pa.concat_tables(found), groups)


@step(_VERSION)
def duplicates(work: Folder, key: str, groups: Groups, group: int, exact: list[str], fuzzy: list[str]) -> Result:
    """Both kinds of duplicates. The exact copies of a near duplicate name its twin, since they must name a survivor."""
    near = read_partition(work, fuzzy, group)
    near = near.filter(groups.holding(numbers(near, "document")) == group)
    copies = read_partition(work, exact, group)
    copies = copies.filter(groups.holding(numbers(copies, "twin")) == group)
    moved = pc.index_in(copies["twin"], near["document"].combine_chunks())
    for column in ("twin", "twin_id"):
        values = pc.coalesce(near[column].take(moved), copies[column])
        copies = copies.set_column(copies.column_names.index(column), column, values)
    return write_pairs(work, key, pa.concat_tables([copies, near]), groups)


def summary_key(job: Job, plan: Plan) -> str | None:
    """None if the stage is off."""
    if not (job.recipe.dedup and job.recipe.dedup.fuzzy):
        return None
    upstream = [piece.key for piece in ingest.pieces(plan)], plan.earlier, exact_dedup.summary_key(job, plan)
    return f"fuzzy_dedup/{fingerprint(_VERSION, upstream, job.recipe.dedup.fuzzy.threshold)}"


def load(job: Job, plan: Plan) -> list[str]:
    """The files of all duplicates, exact ones too, partitioned by group."""
    exact, key = exact_dedup.load(job, plan), summary_key(job, plan)
    return list(job.summary("fuzzy_dedup", key)["files"]) if key else exact


def _compare(job: Job, plan: Plan, threshold: float, exact: list[str], folds: bool) -> Result:
    """With one kind of signature. `exact` are the files of the duplicates that have been found before."""
    corpus = ingest.load(job, plan)
    compared = with_earlier(plan, corpus.shards)
    groups, shards = Groups.of(compared), [shard.file for shard in compared]
    every = {group: groups.shards(group) for group in range(groups.count)}

    alike = {f"{one.dataset}/{file}" for one in plan.earlier if one.folds == folds for file in one.files}
    signed = [file if file in alike else None for file in plan.earlier_files]
    signed += files_of(job.compute("shards", [signatures(shard.file, folds) for shard in corpus.shards]))
    bands = job.compute("bands", [fuzzy_bands(groups, g, signed[own], exact, threshold) for g, own in every.items()])
    edges = job.compute("buckets", [fuzzy_buckets(groups, partition, files_of(bands)) for partition in every])
    stars = connect(job, groups, files_of(edges))
    members = files_of(
        job.compute("groups", [fuzzy_members(groups, g, stars, shards[own], signed[own]) for g, own in every.items()])
    )
    first_own = first_own_document(plan)
    matches = job.compute("partitions", [fuzzy_matches(groups, p, members, threshold, first_own, folds) for p in every])
    files = files_of(matches)
    if exact:
        files = files_of(job.compute("groups", [duplicates(groups, group, exact, files) for group in every]))
    return {"files": files, "dropped": sum(result["rows"] for result in matches)}


def _find(job: Job, plan: Plan, threshold: float) -> Result:
    """An index of the first version holds no text to sign again, so a pass of its own compares with it in its way."""
    found: Result = {"files": exact_dedup.load(job, plan), "dropped": 0}
    for folds in sorted({True, *(one.folds for one in plan.earlier)}):
        more = _compare(job, plan, threshold, found["files"], folds)
        found = {"files": more["files"], "dropped": found["dropped"] + more["dropped"]}
    return found


def run(job: Job) -> Result:
    plan = planning.load(job)
    key, dedup = summary_key(job, plan), job.recipe.dedup
    if not (key and dedup and dedup.fuzzy):
        return {}
    threshold = dedup.fuzzy.threshold
    return {"dropped": job.summarize(key, lambda: _find(job, plan, threshold))["dropped"]}
