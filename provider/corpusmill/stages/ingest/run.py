"""ingest: reads the input into shards, and applies block lists, repair and users' edits to them."""

from dataclasses import replace

from corpusmill.extensions.user_stages import edits_in
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result
from corpusmill.runtime.row_cache import RowCache
from corpusmill.stages.ingest.blocking import hashed_list
from corpusmill.stages.ingest.prepare import prepared
from corpusmill.stages.ingest.reading import ingest
from corpusmill.stages.shared.entries import Drops, Ingested, Overview, Source, shards_of
from corpusmill.stages.shared.losses import Allowance, count_errors


def _prepare(job: Job, sources: list[Source], ingested: list[Ingested]) -> list[Ingested]:
    edits, pinned = edits_in(job.pinned), job.pinned.get("block")
    if not (edits or pinned):
        return ingested
    block = (hashed_list(job, pinned), pinned["field"]) if pinned else None
    pieces = [
        prepared(read, block, edits, [RowCache.of(job, source, prepared, edit, n) for n, edit in enumerate(edits)])
        for source, read in zip(sources, ingested, strict=True)
    ]
    return job.compute("prepared pieces", pieces)


def run(job: Job) -> Result:
    [overview], sources = job.read(Overview), job.read(Source)
    allowance = Allowance.of(job.recipe, overview.stored_bytes)
    pieces = [ingest(source.ranges, overview.shard_size, allowance) for source in sources]
    results = _prepare(job, sources, job.compute("pieces", pieces, on_result=allowance.adding_up()))
    paired = zip(results, sources, strict=True)
    job.add(Ingested, [replace(result, inputs=source.inputs, size=source.size) for result, source in paired])
    job.add(Drops, [result.drops for result in results])
    documents = sum(shard.documents for shard in shards_of(results))
    job.volume = {"documents": documents, "bytes": sum(source.size for source in sources)}
    return {"read": sum(result.read + result.removed for result in results), "errors": count_errors(results).total()}
