"""substring_dedup: cuts the later occurrences of each passage, and leaves the first (Lee et al. 2022).

It follows `split`, so that no passage stays only in a duplicate or in a language that is not kept. It precedes the
signals, so that they describe the text that is published. Each shard is replaced by one with the same rows.
"""

from dataclasses import replace

from corpusmill.recipe.dedup_settings import is_exempt
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result
from corpusmill.runtime.row_cache import find_predecessors
from corpusmill.runtime.shuffle import Shuffle
from corpusmill.stages.shared.entries import LanguageShard, Passages, Signals
from corpusmill.stages.shared.groups import ShardGroups
from corpusmill.stages.substring.cutting import ShardToCut, passages_cut
from corpusmill.stages.substring.finding import passage_anchors, passage_candidates, passage_matches, shared_anchors
from corpusmill.stages.substring.stubs import name_survivors

BYTES_PER_GROUP = 48 << 20
_USUAL_LENGTH = 200
"""A shorter one has more anchors for each byte, and so gets smaller groups."""


def run(job: Job) -> Result:
    assert job.recipe.dedup and job.recipe.dedup.substring
    settings = job.recipe.dedup.substring
    shards, length = job.read(LanguageShard), settings.min_bytes
    per_group = BYTES_PER_GROUP * min(length, _USUAL_LENGTH) // _USUAL_LENGTH
    groups = ShardGroups.of([shard.size for shard in shards], per_group)
    every = range(groups.count)
    files = [[shard.file for shard in shards[groups.shards(group)]] for group in every]

    anchored = job.compute("anchor groups", [passage_anchors(groups, g, files[g], length) for g in every])
    anchors = Shuffle([result.anchors for result in anchored])
    shared = Shuffle(job.compute("partitions", [shared_anchors(groups, anchors.partition(p)) for p in every]))
    pieces = [
        passage_candidates(groups, g, files[g], anchored[g].open_runs, shared.partition(g), length) for g in every
    ]
    runs = Shuffle(job.compute("candidate groups", pieces))
    matches = Shuffle(job.compute("partitions", [passage_matches(groups, runs.partition(p), length) for p in every]))

    to_cut = [
        ShardToCut(
            shard, is_exempt(settings.exempt, shard.source_name, own.code_files), own.pii.entities if own.pii else ()
        )
        for shard in shards
        for own in [job.recipes[shard.source_name]]
    ]
    cutting = [
        passages_cut(
            groups,
            group,
            to_cut[groups.shards(group)],
            anchored[group].within_shards,
            matches.partition(group),
            length,
            settings.min_left_bytes,
        )
        for group in every
    ]
    results = job.compute("cut groups", cutting)
    written = [one for result in results for one in result.shards]
    predecessors = find_predecessors(job, {one.shard.identity: one.sample for one in written})
    job.add(LanguageShard, [replace(one.shard, predecessors=predecessors[one.shard.identity]) for one in written])
    stubs = name_survivors(job, groups, [shard.documents for shard in shards], Shuffle([one.stubs for one in results]))
    job.add(Signals, [Signals([file]) for file in stubs])
    job.add(Passages, passages := [one for result in results for one in result.passages])
    return {"documents": sum(shard.documents for shard in shards), "cut": sum(one.documents for one in passages)}
