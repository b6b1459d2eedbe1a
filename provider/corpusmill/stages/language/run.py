"""language: a side file with each document's language and score."""

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result, step
from corpusmill.stages.language.detector import detector
from corpusmill.stages.shared.entries import Ingested, Languages, Shard, shards_of
from corpusmill.stages.shared.side_files import SideFile, write_side_file
from corpusmill.store.work import WorkFolder


@step(version=5)
def language(work: WorkFolder, key: str, shard: Shard, model: str) -> SideFile:
    from corpusmill.text.language import identify_languages

    return write_side_file(work, key, shard, lambda texts: identify_languages(texts, detector(work.location, model)))


def run(job: Job) -> Result:
    sources = job.read(Ingested)
    shards = shards_of(sources)
    written = iter(job.compute("shards", [language(shard, job.pinned["detector"]) for shard in shards]))
    job.add(Languages, [Languages([next(written).file for _ in source.shards]) for source in sources])
    documents = sum(shard.documents for shard in shards)
    job.volume = {"documents": documents, "bytes": sum(source.size for source in sources)}
    return {"documents": documents}
