"""ingest: reads the input into shards, and applies `where`, block lists, repair and users' edits to them."""

from dataclasses import replace

from corpusmill.extensions.user_stages import edits_in
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Piece, Result
from corpusmill.runtime.row_cache import RowCache
from corpusmill.stages.ingest.blocking import hashed_list
from corpusmill.stages.ingest.prepare import prepared
from corpusmill.stages.ingest.reading import ingest
from corpusmill.stages.shared.entries import Drops, Ingested, InputGroup, Overview, shards_of
from corpusmill.stages.shared.losses import Allowance, count_errors
from corpusmill.store.folder import File


def _preparation(job: Job, group: InputGroup, ingested: Ingested, hashed: File | None) -> Piece[Ingested] | None:
    edits, block = edits_in(job.pinned), (hashed, job.pinned["block"]["field"]) if hashed else None
    where = [(field, condition.model_dump()) for field, condition in (job.recipe.where or {}).items()]
    caches = [RowCache.of(job, group, prepared, edit, number) for number, edit in enumerate(edits)]
    return prepared(ingested, group.source_name, where, block, edits, caches) if edits or block or where else None


def run(job: Job) -> Result:
    [overview], groups, sources = job.read(Overview), job.read(InputGroup), job.by_source()
    allowances = {name: Allowance.of(own.recipe, overview.stored_bytes) for name, own in sources.items()}
    loosest = max(allowances.values(), key=lambda allowance: allowance.most_bytes)
    pieces = [ingest(one.ranges, one.source_name, overview.shard_size, allowances[one.source_name]) for one in groups]
    read = job.compute("pieces", pieces, on_result=loosest.adding_up())
    hashed = {name: hashed_list(job, own.pinned["block"]) for name, own in sources.items() if "block" in own.pinned}
    preparations = [
        _preparation(sources[group.source_name], group, result, hashed.get(group.source_name))
        for group, result in zip(groups, read, strict=True)
    ]
    done = iter(job.compute("prepared pieces", list(filter(None, preparations))))
    results = [
        replace(next(done) if piece else result, inputs=group.inputs, size=group.size, source_name=group.source_name)
        for group, result, piece in zip(groups, read, preparations, strict=True)
    ]
    job.add(Ingested, results)
    job.add(Drops, [result.drops for result in results])
    documents = sum(shard.documents for shard in shards_of(results))
    job.volume = {"documents": documents, "bytes": sum(group.size for group in groups)}
    return {"read": sum(result.read + result.removed for result in results), "errors": count_errors(results).total()}
