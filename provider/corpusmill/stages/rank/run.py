"""rank: finds the exact cutoff of each `top` and `bottom`, among a source's documents that the rules keep."""

from math import ceil

import numpy as np

from corpusmill.recipe.filtering import Ranking, rankings_of, rules_for
from corpusmill.recipe.mix import exactly
from corpusmill.recipe.rules import Rule
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result, step
from corpusmill.runtime.selection import KeyFile, Pool, lowest, write_keys
from corpusmill.stages.shared.entries import Cutoff, LanguageShard, Signals
from corpusmill.stages.shared.rank_keys import rank_keys
from corpusmill.stages.shared.verdicts import judge, shards_and_signals
from corpusmill.store.work import WorkFolder


@step(version=1)
def ranked(
    work: WorkFolder, key: str, shard: LanguageShard, signals: Signals, rules: list[Rule], ranking: Ranking
) -> KeyFile:
    verdicts = judge(work, shard, signals, rules)
    keys, has_value = rank_keys(verdicts.table, ranking)
    keys = keys[verdicts.kept & has_value]
    return write_keys(work, key, keys, np.ones(len(keys)))


def run(job: Job) -> Result:
    shards, cutoffs = list(zip(*shards_and_signals(job), strict=True)), []
    for name, own in job.by_source().items():
        for ranking in rankings_of(own.recipe):
            # The share is left out, so that another one reuses these pieces.
            order = Ranking(ranking.signal, ranking.end, 1)
            pieces = [
                ranked(shard, signals, rules_for(own.recipe, shard.language), order)
                for shard, signals in shards
                if shard.source_name == name
            ]
            files = job.compute("shards", pieces)
            count = sum(file.documents for file in files)
            cutoffs.append(Cutoff(name, ranking, lowest(job, Pool(files), ceil(exactly(ranking.share) * count)), count))
    job.add(Cutoff, cutoffs)
    return {"documents": sum(cutoff.ranked for cutoff in cutoffs)}
