"""mix: one training set and one validation set from all sources' tokens, in the order to train on."""

from collections.abc import Mapping
from itertools import islice
from math import ceil

import numpy as np
import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.recipe.added_signals import SOURCE_NAME
from corpusmill.recipe.mix import Mix
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result, step
from corpusmill.runtime.selection import KeyFile, Pool
from corpusmill.runtime.shuffle import Partition, Shuffle, read_segments
from corpusmill.stages.mix import dealing
from corpusmill.stages.mix.drawing import Draw, Drawn, draw, hold_out, mix_keys
from corpusmill.stages.mix.ordering import MixShard, mix_spacing, mix_tally
from corpusmill.stages.mix.packing import pack
from corpusmill.stages.shared.entries import Kept, LanguageShard, MixPart, MixShare, TokenFiles, Tokens
from corpusmill.stages.shared.groups import numbers
from corpusmill.stages.shared.token_files import MASK, lengths_of, write_tokens
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder

Sources = Mapping[str, list[tuple[MixShard, KeyFile]]]


def _is_chat(table: pa.Table) -> np.ndarray:
    if MASK not in table.column_names:
        return np.zeros(len(table), np.bool_)
    lengths, masks = lengths_of(table), table[MASK].combine_chunks().flatten().to_numpy()
    return np.asarray(np.minimum.reduceat(masks, np.cumsum(lengths) - lengths) == 0)


@step(version=1)
def mix_part(work: WorkFolder, key: str, split: str, partition: Partition, limit: int | None, dtype: str) -> MixPart:
    table = read_segments(work, partition)
    order = np.argsort(numbers(table, dealing.POSITION), kind="stable")
    sequences = lengths_of(table)[order]
    if limit:
        packed, sequences = pack(sequences, limit, _is_chat(table)[order])
        order = order[packed]
    table = table.take(order)
    listing = table.select(["id", SOURCE_NAME]).append_column("tokens", pa.array(lengths_of(table)))
    files = write_tokens(work, key, table, dtype, sequences)
    return MixPart(split, files, work.store_table(f"{key}.parquet", listing), len(sequences), int(sequences.sum()))


def _sources(job: Job, settings: Mix) -> tuple[Sources, dict[str, Drawn]]:
    shards: dict[str, list[tuple[File, TokenFiles]]] = {name: [] for name in job.recipes}
    pieces = []
    for shard, kept, tokens in zip(job.read(LanguageShard), job.read(Kept), job.read(Tokens), strict=True):
        if kept.file and tokens.files and tokens.keys:
            shards[shard.source_name].append((kept.file, tokens.files))
            pieces.append(mix_keys(tokens.keys, tokens.files, settings.seed))
    keyed, is_deduplicated = iter(job.compute("shards", pieces)), job.recipe.dedup and job.recipe.dedup.exact
    keys = hold_out(
        job,
        {name: list(islice(keyed, len(own))) for name, own in shards.items()},
        settings.validation,
        not is_deduplicated,
    )
    sources = {
        name: [
            (MixShard(name, *files, own_keys.file, (settings.seed, name, index)), own_keys)
            for index, (files, own_keys) in enumerate(zip(own, keys[name][0], strict=True))
        ]
        for name, own in shards.items()
    }
    return sources, draw(job, settings, keys)


def _tally(job: Job, shards: list[tuple[MixShard, KeyFile]], draw: Draw) -> tuple[int, list[int]]:
    """The documents that one split takes of one source, and their tokens by cell."""
    waiting = (shard for shard, _ in shards)
    groups = Pool([keys for _, keys in shards]).divided() if draw != Draw(never=draw.never) else []
    tallies = job.compute("tallies", [mix_tally([next(waiting) for _ in group.files], draw) for group in groups])
    cells = np.sum([tally.tokens_by_cell for tally in tallies], axis=0).tolist() if tallies else []
    return sum(tally.documents for tally in tallies), cells


def _split(
    job: Job, split: str, sources: Sources, draws: Mapping[str, Draw], limit: int | None
) -> tuple[list[MixPart], dict[str, tuple[int, int]]]:
    """Its files, and the documents and tokens of each source in them."""
    dtype, tallies = job.pinned["tokenizer"]["dtype"], {name: _tally(job, sources[name], draws[name]) for name in draws}
    counts = {name: (documents, sum(cells)) for name, (documents, cells) in tallies.items()}
    if not (total := sum(tokens for _, tokens in counts.values())):
        return [], counts
    edges, deals = dealing.borders(0, ceil(total * np.dtype(dtype).itemsize / dealing.FILE_BYTES)), []
    for name in (name for name, (documents, _) in counts.items() if documents):
        [spacing], own = job.compute("spacings", [mix_spacing(tallies[name][1])]), draws[name]
        passes = list(range(own.passes + (own.once_more != Draw().once_more)))
        for shard, _ in sources[name]:
            at_once = max(dealing.FILE_BYTES // shard.tokens.ids.size, 1)
            for first in passes[::at_once]:
                deals.append(dealing.mix_deal(shard, own, passes[first : first + at_once], spacing, edges, dtype))
    partitions = list(dealing.files_of(job, Shuffle(job.compute("shards", deals)), edges))
    return job.compute("files", [mix_part(split, partition, limit, dtype) for partition in partitions]), counts


def run(job: Job) -> Result:
    settings = job.recipe.mix
    assert settings
    (sources, drawn), limit = _sources(job, settings), settings.sequence_length
    train, taken = _split(job, "train", sources, {name: one.train for name, one in drawn.items()}, limit)
    if not train:
        raise UserError("mix.tokens cannot be met: it is less than one document.")
    validation, held = _split(job, "validation", sources, {name: one.validation for name, one in drawn.items()}, limit)
    job.add(MixPart, [*train, *validation])
    shares = [MixShare(name, float(one.share), one.available, *taken[name], *held[name]) for name, one in drawn.items()]
    job.add(MixShare, shares)
    job.volume = {"documents": sum(share.train_documents for share in shares)}
    return {"tokens": sum(part.tokens for part in train)}
