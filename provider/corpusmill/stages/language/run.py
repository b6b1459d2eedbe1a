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
    groups = job.read(Ingested)
    detectors = {name: own.pinned.get("detector") for name, own in job.by_source().items()}
    pieces = [
        [language(shard, model) for shard in one.shards if (model := detectors[one.source_name])] for one in groups
    ]
    written = iter(job.compute("shards", [piece for own in pieces for piece in own]))
    job.add(Languages, [Languages([next(written).file for _ in own]) for own in pieces])
    documents = sum(shard.documents for shard in shards_of([one for one in groups if detectors[one.source_name]]))
    job.volume = {"documents": documents, "bytes": sum(group.size for group in groups)}
    return {"documents": documents}
