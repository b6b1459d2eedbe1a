"""image_dedup and video_dedup: records whose pictures or clips are copies, from the thumbnails that `ingest` made.

A record that has a clip is left to `video_dedup`, which compares its pictures too.
"""

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result
from corpusmill.runtime.shuffle import Shuffle
from corpusmill.stages.media import VIDEOS
from corpusmill.stages.media.candidates import media_bands, media_buckets, media_candidates
from corpusmill.stages.media.matches import media_matches, media_twins
from corpusmill.stages.shared.close_pairs import drop_close_pairs
from corpusmill.stages.shared.duplicates import duplicates_so_far
from corpusmill.stages.shared.entries import Ingested, IngestedShard, shards_of
from corpusmill.stages.shared.groups import ShardGroups
from corpusmill.store.folder import File

# A task holds its group's thumbnails, so these groups are cut by bytes, at 100 MB.
_BYTES_AS_A_DOCUMENT = 500


def _close_pairs(job: Job, shards: list[IngestedShard], usual: ShardGroups, of_clips: bool, limit: float) -> Shuffle:
    groups = ShardGroups.of([shard.media.size // _BYTES_AS_A_DOCUMENT if shard.media else 1 for shard in shards])
    known = duplicates_so_far(job)
    every, numbered = range(groups.count), list(enumerate(shards))
    media: list[list[tuple[int, File]]] = [
        [(number, shard.media) for number, shard in numbered[groups.shards(group)] if shard.media] for group in every
    ]
    banding = []
    for files in filter(None, media):
        holders = sorted({number // usual.shards_in_each for number, _ in files}) if known else []
        banding.append(media_bands(groups, files, list(map(known.partition, holders)), of_clips, not limit))
    if not (bands := Shuffle(job.compute("groups", banding))).rows:
        return Shuffle([])
    pairs = Shuffle(job.compute("buckets", [media_buckets(groups, bands.partition(p)) for p in every]))
    choosing = [media_candidates(groups, own) for own in map(pairs.partition, every) if own.rows]
    if not (candidates := Shuffle(job.compute("groups", choosing))):
        return Shuffle([])
    sending = [
        media_twins(groups, own, media[group], [(number, shards[number].keys) for number, _ in media[group]])
        for group, own in enumerate(map(candidates.partition, every))
        if own.rows
    ]
    twins = Shuffle(job.compute("groups", sending))
    comparing = [
        media_matches(own, media[group], limit, usual)
        for group, own in enumerate(map(twins.partition, every))
        if own.rows
    ]
    return Shuffle(job.compute("groups", comparing))


def run(job: Job) -> Result:
    assert job.recipe.dedup
    of_clips = job.stage.name == VIDEOS.name
    settings = job.recipe.dedup.videos if of_clips else job.recipe.dedup.images
    assert settings
    shards, [reason] = shards_of(job.read(Ingested)), job.stage.reasons
    groups = ShardGroups.of([shard.documents for shard in shards])
    pairs = _close_pairs(job, shards, groups, of_clips, settings.max_distance)
    return drop_close_pairs(job, groups, pairs, job.stage.name, reason)
