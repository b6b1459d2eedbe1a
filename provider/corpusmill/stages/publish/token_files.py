"""The published names and formats of token files."""

from corpusmill.formats import datatrove
from corpusmill.runtime.job import Job
from corpusmill.stages.publish.placing import Copy, DatatroveIndex, Files, Text
from corpusmill.stages.shared.entries import TokenFiles


def token_files(job: Job, stem: str, files: TokenFiles, tokens: int) -> Files:
    settings = job.recipe.tokenize
    assert settings
    mask: Files = {f"{stem}.mask": Copy(files.mask)} if files.mask else {}
    if settings.format == "megatron":
        return mask | {f"{stem}.bin": Copy(files.ids), f"{stem}.idx": Copy(files.index)}
    return mask | {
        f"{stem}.ds": Copy(files.ids),
        f"{stem}.ds.index": DatatroveIndex(files.index),
        f"{stem}.ds.metadata": Text(datatrove.metadata(settings.tokenizer, job.pinned["tokenizer"]["dtype"], tokens)),
    }
