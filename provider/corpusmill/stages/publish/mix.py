"""The mix's files in a data set, and what the report says of it."""

from corpusmill.report.build import Report
from corpusmill.runtime.job import Job
from corpusmill.stages.publish.placing import Copy, Files
from corpusmill.stages.publish.token_files import token_files
from corpusmill.stages.shared.entries import MixPart, MixShare

_SPLITS = ("train", "validation")


def mix_files(job: Job) -> Files:
    files: Files = {}
    parts = job.read(MixPart)
    for split in _SPLITS:
        for number, part in enumerate(part for part in parts if part.split == split):
            stem = f"mix/{split}/part-{number:06}"
            files |= token_files(job, stem, part.files, part.tokens) | {f"{stem}.parquet": Copy(part.table)}
    return files


def about_the_mix(job: Job) -> Report:
    if not job.recipe.mix:
        return {}
    parts, shares = job.read(MixPart), job.read(MixShare)
    splits = {
        split: {
            "documents": sum(getattr(share, f"{split}_documents") for share in shares),
            "tokens": sum(part.tokens for part in parts if part.split == split),
            "sequences": sum(part.sequences for part in parts if part.split == split),
        }
        for split in _SPLITS
    }
    return {"mix": splits | {"sources": [vars(share) for share in shares]}}
