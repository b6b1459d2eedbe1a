"""tokenize: one pair of Megatron files for each shard of kept documents."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.formats import megatron
from corpusmill.stages import filter, split
from corpusmill.stages import plan as planning
from corpusmill.stages.job import Job
from corpusmill.stages.plan import Plan
from corpusmill.stages.side_files import text_batches
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Piece, Result, step

if TYPE_CHECKING:
    from corpusmill.text.tokenizer import DocumentTokenizer


@cache
def _tokenizer(work_location: str, file: str, bos_id: int | None, eos_id: int) -> "DocumentTokenizer":
    from corpusmill.text.tokenizer import Boundaries, DocumentTokenizer

    return DocumentTokenizer(Folder(work_location).read(file).decode("utf-8-sig"), Boundaries(bos_id, eos_id))


def write_tokens(work: Folder, stem: str, chunks: Sequence[NDArray[Any]], lengths: NDArray[Any], dtype: str) -> None:
    work.write(f"{stem}.bin", *chunks)
    work.write(f"{stem}.idx", megatron.index(lengths, dtype))


def read_tokens(work: Folder, stem: str, dtype: str) -> pa.Array:
    ends = np.cumsum(megatron.lengths(work.read(f"{stem}.idx")), dtype=np.int64)
    return pa.LargeListArray.from_arrays(np.append(0, ends), np.frombuffer(work.read(f"{stem}.bin"), dtype))


@step(version=3)
def tokens(
    work: Folder,
    key: str,
    documents: str,
    by_input: list[int],
    *,
    file: str,
    dtype: str,
    bos_id: int | None,
    eos_id: int,
) -> Result:
    chunks, lengths = [], []
    for texts in text_batches(work, documents):
        ids, counts = _tokenizer(work.location, file, bos_id, eos_id).encode(texts)
        chunks.append(ids.astype(dtype))
        lengths.append(counts)
    write_tokens(work, key, chunks, np.concatenate(lengths), dtype)
    # A shard's documents are in the order of the inputs.
    totals = [int(own.sum()) for own in np.split(np.concatenate(lengths), np.cumsum(by_input)[:-1])]
    return {"stem": key, "documents": sum(by_input), "tokens": sum(totals), "tokens_by_input": totals}


def pieces(plan: Plan, filtered: Sequence[Result]) -> list[Piece]:
    kept = (result for result in filtered if result["kept"])
    return [tokens(one["file"], [n for _, n in one["kept_by_input"]], **plan.models["tokenizer"]) for one in kept]


def run(job: Job) -> Result:
    if job.recipe.tokenize is None:
        return {}
    plan = planning.load(job)
    filtered = job.require("filter", filter.pieces(job, plan, split.own_shards(job, plan)))
    job.volume = {"documents": sum(result["kept"] for result in filtered)}
    return {"tokens": sum(result["tokens"] for result in job.compute("shards", pieces(plan, filtered)))}
