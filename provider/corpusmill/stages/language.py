"""language: a side file with each document's language and score."""

from collections.abc import Sequence

from corpusmill.stages import ingest
from corpusmill.stages import plan as planning
from corpusmill.stages.ingested_shards import Shard
from corpusmill.stages.job import Job
from corpusmill.stages.models import detector
from corpusmill.stages.parts import own_share
from corpusmill.stages.plan import Plan
from corpusmill.stages.side_files import write_side_file
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Piece, Result, step


@step(version=4)
def language(work: Folder, key: str, shard: str, model: str) -> Result:
    from corpusmill.text.language import identify_languages

    return write_side_file(work, key, shard, lambda texts: identify_languages(texts, detector(work.location, model)))


def pieces(plan: Plan, shards: Sequence[Shard]) -> list[Piece]:
    return [language(shard.file, plan.models["language"]) for shard in shards]


def run(job: Job) -> Result:
    if job.recipe.language is None:
        return {}
    plan = planning.load(job)
    share = own_share(job, lambda: plan.parts(job.workers.cpus()))
    ingested = job.require("ingest", ingest.pieces(plan)[share])
    shards, job.volume = ingest.shards_of(ingested), ingest.volume(plan, ingested, share)
    job.compute("shards", pieces(plan, shards))
    return {"documents": sum(shard.documents for shard in shards)}
