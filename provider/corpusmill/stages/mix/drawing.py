"""Which documents the mix takes, and how often.

A seeded hash of each text puts a source's documents in an order. The first are held out. The others all appear equally
often, and the first of those once more, until the source has its tokens.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from math import floor

import numpy as np

from corpusmill.errors import UserError
from corpusmill.recipe.mix import Mix, exactly
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.runtime.row_keys import ROW_KEY
from corpusmill.runtime.selection import (
    KeyFile,
    Keys,
    Pool,
    Selection,
    keys_from,
    lowest,
    read_keys,
    scrambled,
    write_keys,
)
from corpusmill.stages.shared.entries import TokenFiles
from corpusmill.stages.shared.groups import Numbers
from corpusmill.stages.shared.randomness import random_numbers
from corpusmill.stages.shared.token_files import read_lengths
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Draw:
    """How often each document of one source appears in one split."""

    passes: int = 0
    once_more: Selection = field(default_factory=Selection)
    never: Selection = field(default_factory=Selection)

    def copies(self, keys: Keys) -> Numbers:
        return np.where(self.never.holds(keys), 0, self.passes + self.once_more.holds(keys))


@step(version=1)
def mix_keys(work: WorkFolder, key: str, texts: File, tokens: TokenFiles, seed: int) -> KeyFile:
    """Equal texts have equal keys, so they are held out together even where dedup is off."""
    hashes = work.load_table(texts)[ROW_KEY].combine_chunks()
    high, low = np.frombuffer(hashes.buffers()[1], "<u8", 2 * len(hashes), 16 * hashes.offset).reshape(-1, 2).T
    return write_keys(work, key, keys_from(scrambled(high ^ random_numbers(1, seed)), low), read_lengths(work, tokens))


@step(version=1)
def available_tokens(work: WorkFolder, key: str, pool: Pool) -> list[int]:
    return [sum(int(weights.sum()) for _, weights in pool.read(work))]


@step(version=1)
def held_keys(work: WorkFolder, key: str, pool: Pool, held: Selection) -> KeyFile:
    keys = np.concatenate([keys[held.holds(keys)] for keys, _ in pool.read(work)])
    return write_keys(work, key, keys, np.ones(len(keys)))


@step(version=1)
def keys_with_shared_ones_first(work: WorkFolder, key: str, own: File, held: list[File]) -> KeyFile:
    keys, weights = read_keys(work, own)
    for file in held:
        keys[np.isin(keys, read_keys(work, file)[0])] = b""
    return write_keys(work, key, keys, weights)


def hold_out(
    job: Job, sources: Mapping[str, list[KeyFile]], share: float, may_share_texts: bool
) -> dict[str, tuple[list[KeyFile], Selection]]:
    """Each source's keys, and which of them are for validation. A text that one source holds out, all do."""
    held = {name: _first_ones(job, files, share) for name, files in sources.items()}
    if not (may_share_texts and share and len(sources) > 1):
        return {name: (files, held[name]) for name, files in sources.items()}
    pieces = [held_keys(pool, held[name]) for name, files in sources.items() for pool in Pool(files).divided()]
    every = [one.file for one in job.compute("held-out keys", pieces)]
    return {
        name: (
            job.compute("shards", [keys_with_shared_ones_first(one.file, every) for one in files]),
            Selection(held[name].below, ["00" * 16]),
        )
        for name, files in sources.items()
    }


def _first_ones(job: Job, files: list[KeyFile], share: float) -> Selection:
    """At least one document, unless the source has no other."""
    documents = sum(file.documents for file in files)
    wanted = min(max(round(exactly(share) * documents), share > 0), max(documents - 1, 0))
    return lowest(job, Pool(files), wanted)


def shares_of(settings: Mix, available: Mapping[str, int]) -> dict[str, Fraction]:
    weights = {
        name: exactly(settings.weights[name]) if settings.weights else Fraction(n) for name, n in available.items()
    }
    for name in (name for name, tokens in available.items() if weights[name] and not tokens):
        raise UserError(f"mix.weights cannot be met: no document of the source {name} was kept. Give it the weight 0.")
    if not any(weights.values()):
        raise UserError("There is nothing to mix: no document was kept.")
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


def _size(settings: Mix, available: Mapping[str, int], shares: Mapping[str, Fraction]) -> Fraction:
    most = {name: available[name] / share for name, share in shares.items() if share}
    scarcest = min(most, key=most.__getitem__)
    if settings.tokens is None:
        return most[scarcest]
    if settings.tokens > (largest := floor(most[scarcest] * settings.max_repeats)):
        needed = round(settings.tokens * shares[scarcest])
        raise UserError(
            f"mix.tokens cannot be met: {f'the source {scarcest}' if scarcest else 'the input'} has "
            f"{available[scarcest]:,} tokens for training, its weight asks for {needed:,}, "
            f"and max_repeats is {settings.max_repeats}. "
            f"The largest mix that these weights allow has {largest:,} tokens."
        )
    return Fraction(settings.tokens)


@dataclass(frozen=True)
class Drawn:
    share: Fraction
    available: int
    train: Draw
    validation: Draw


def draw(job: Job, settings: Mix, sources: Mapping[str, tuple[list[KeyFile], Selection]]) -> dict[str, Drawn]:
    pools = {name: Pool(files, True, held) for name, (files, held) in sources.items()}
    available = {
        name: sum(one for [one] in job.compute("token counts", list(map(available_tokens, pool.divided()))))
        for name, pool in pools.items()
    }
    shares = shares_of(settings, available)
    size, drawn = _size(settings, available, shares), {}
    for name, pool in pools.items():
        passes, rest = divmod(round(size * shares[name]), available[name] or 1)
        train = Draw(passes, lowest(job, pool, rest), never=pool.without)
        drawn[name] = Drawn(shares[name], available[name], train, Draw(once_more=pool.without))
    return drawn
