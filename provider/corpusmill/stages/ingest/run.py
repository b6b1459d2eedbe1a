"""ingest: reads the input into shards, and applies `where`, block lists, repair and users' edits to them."""

from dataclasses import replace
from functools import partial

from corpusmill.extensions.user_stages import edits_in
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Piece, Result
from corpusmill.runtime.row_cache import RowCache
from corpusmill.runtime.workers import Call
from corpusmill.stages.ingest.blocking import hashed_list
from corpusmill.stages.ingest.media import MediaSettings
from corpusmill.stages.ingest.media_files import changes_since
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


def _changes(job: Job, pieces: list[Piece[Ingested]]) -> dict[int, str]:
    """A piece's name cannot hold the state of the files that its records name, since only reading them tells which."""
    stored = {index: done.named_files for index, done in enumerate(job.stored(pieces)) if done and done.named_files}
    calls: list[Call] = [(file.name, partial(changes_since, job.work, file)) for file in stored.values()]
    found = zip(stored, job.executor.call("lists of named files", calls, only_reads=True), strict=True)
    return {index: changes for index, changes in found if changes}


def _read(job: Job, groups: list[InputGroup]) -> list[Ingested]:
    [overview], sources = job.read(Overview), job.by_source()
    allowances = {name: Allowance.of(own.recipe, overview.stored_bytes) for name, own in sources.items()}
    loosest = max(allowances.values(), key=lambda allowance: allowance.most_bytes)
    media = MediaSettings(**job.pinned["media"]) if "media" in job.pinned else None

    def piece(group: InputGroup, media: MediaSettings | None) -> Piece[Ingested]:
        return ingest(group.ranges, group.source_name, overview.shard_size, allowances[group.source_name], media)

    pieces = [piece(group, media) for group in groups]
    if media:
        for index, changes in _changes(job, pieces).items():
            pieces[index] = piece(groups[index], replace(media, changes=changes))
    return job.compute("pieces", pieces, on_result=loosest.adding_up())


def run(job: Job) -> Result:
    groups, sources = job.read(InputGroup), job.by_source()
    read = _read(job, groups)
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
