"""A container stage in a pod: `fetch` runs before the user's command and `store` after it, for one task's shards."""

from pathlib import Path

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Piece, Result, marker_of
from corpusmill.stages.annotate.containers import hand_over, pieces, take_back
from corpusmill.stages.annotate.run import run
from corpusmill.stages.shared.entries import Signals
from corpusmill.stages.shared.side_files import SideFile
from corpusmill.stages.shared.verdicts import own_shards


def _missing(job: Job, every: list[Piece[SideFile]]) -> list[Piece[SideFile]]:
    return [piece for piece, result in zip(every, job.stored(every), strict=True) if result is None]


def fetch(name: str, folder: Path, job: Job) -> Result:
    every = pieces(job, name, own_shards(job))
    # A task that is cleared after it succeeded has nothing to do, and a shell's glob fails on an empty folder.
    wanted = _missing(job, every) or every[:1]
    for piece in wanted:
        shard, program, cache = piece.args
        hand_over(job.work, piece.key, shard, program, cache, folder)
    (folder / "output").mkdir(exist_ok=True)
    (folder / "output").chmod(0o777)  # The image may run as any user.
    return {"shards": len(wanted)}


def store(name: str, folder: Path, job: Job) -> Result:
    documents, missing = 0, _missing(job, pieces(job, name, own_shards(job)))
    for piece in missing:
        shard, program, cache = piece.args
        result = take_back(job.work, piece.key, shard, program, cache, folder)
        job.work.store_record(marker_of(piece.key), result)
        documents += result.documents
    # The last pod to finish completes the manifest. Any other could replace that with an incomplete one.
    run(job)
    if any(entry.waits_for for entry in job.added[Signals.kind]):
        job.added.clear()
    return {"documents": documents, "reused": not missing}
