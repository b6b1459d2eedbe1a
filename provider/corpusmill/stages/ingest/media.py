"""Decodes each record's pictures and clips as it is read, so that one that is unfit becomes an error row."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from importlib.util import find_spec
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from corpusmill.errors import UserError
from corpusmill.formats import webdataset
from corpusmill.formats.records import Records
from corpusmill.media.thumbnails import Thumbnails, UnreadableMediaError
from corpusmill.recipe.models import Recipe
from corpusmill.stages.ingest.media_files import NamedFile, fetch_all
from corpusmill.stages.shared.inputs import reader_of
from corpusmill.stages.shared.media_records import HAS_CLIP, HAS_MEDIA, MEDIA_DIGEST, THUMBNAILS
from corpusmill.stages.shared.media_values import Item, items_of
from corpusmill.store.files import ListedFile
from corpusmill.store.work import WorkFolder

# An object store is asked for so many records' pictures at once. Clips are too large for that.
_FETCHED_TOGETHER = 32
# So that no text has the digest of a picture.
_DIGEST_SEED = 1


@dataclass(frozen=True)
class MediaSettings:
    image_field: str = ""
    video_field: str = ""
    image_pixels: int = 0
    video_pixels: int = 0
    video_seconds: float = 0
    changes: str = ""
    """A fingerprint of the files that the records name, if any has changed since they were first read."""


def pin_media(recipe: Recipe, work: WorkFolder) -> dict[str, Any] | None:
    images, videos = (recipe.dedup.images, recipe.dedup.videos) if recipe.dedup else (None, None)
    if not (images or videos):
        return None
    if not all(map(find_spec, ["PIL", "av"] if videos else ["PIL"])):
        section = "dedup.videos" if videos else "dedup.images"
        raise UserError(f"{section} needs airflow-provider-corpusmill[media] where Ray runs")
    settings = MediaSettings()
    if images:
        settings = replace(settings, image_field=images.field, image_pixels=images.max_pixels)
    if videos:
        limits = videos.max_pixels, videos.max_seconds
        settings = replace(settings, video_field=videos.field, video_pixels=limits[0], video_seconds=limits[1])
    return asdict(settings)


@dataclass
class MediaReader:
    """For one piece of `ingest`."""

    settings: MediaSettings
    states: dict[NamedFile, str] = field(default_factory=dict)
    """Of each file that a record named."""
    found: int = 0
    """The records that have something in either field."""

    def _thumbnails(self, is_clip: bool, content: bytes) -> Thumbnails:
        if is_clip:
            from corpusmill.media.clips import clip_thumbnails

            return clip_thumbnails(content, self.settings.video_pixels, self.settings.video_seconds)
        from corpusmill.media.pictures import picture_thumbnails

        return picture_thumbnails(content, self.settings.image_pixels)

    def _contents(self, file: ListedFile, records: list[list[Item]]) -> Iterator[list[bytes | str]]:
        """For each item of each record, its bytes or the reason why it has none."""
        folder, count = file.location.rpartition("/")[0], 1 if self.settings.video_field else _FETCHED_TOGETHER
        for batch in (records[start : start + count] for start in range(0, len(records), count)):
            paths = dict.fromkeys(item.value for items in batch for item in items if isinstance(item.value, str))
            named = [NamedFile(file.media_folder, folder or "/", path) for path in paths]
            contents: dict[str | None, bytes | str] = {None: "invalid_media"}
            for one, fetched in zip(named, fetch_all(named), strict=True):
                self.states.setdefault(one, fetched.state)
                contents[one.path] = fetched.state if fetched.content is None else fetched.content
            for items in batch:
                yield [item.value if isinstance(item.value, bytes) else contents[item.value] for item in items]

    def _decoded(self, items: list[Item], contents: list[bytes | str]) -> tuple[bytes, bytes]:
        """The record's digest and its thumbnails."""
        digest, parts = xxhash.xxh3_128(seed=_DIGEST_SEED), []
        for item, content in zip(items, contents, strict=True):
            if isinstance(content, str):
                raise UnreadableMediaError(content)
            parts.append(self._thumbnails(item.is_clip, content))
            digest.update(xxhash.xxh3_128_digest(content))
        return digest.digest(), b"".join(part.tobytes() for part in parts)

    def read(self, file: ListedFile, records: Records) -> Records:
        if not (table := records.table):
            return records
        fields = self.settings.image_field, self.settings.video_field
        items = items_of(table, *fields, is_webdataset=reader_of(file) is webdataset.READER)
        if not any(items):
            return records
        faults: dict[int, str] = {}
        digests: list[bytes | None] = [None] * len(table)
        thumbnails = digests.copy()
        for row, (own, contents) in enumerate(zip(items, self._contents(file, items), strict=True)):
            self.found += bool(own)
            try:
                if own:
                    digests[row], thumbnails[row] = self._decoded(own, contents)
            except UnreadableMediaError as error:
                faults[row] = error.args[0]
        for name, column in {
            HAS_MEDIA: pa.array(list(map(bool, items))),
            HAS_CLIP: pa.array([any(item.is_clip for item in own) for own in items]),
            MEDIA_DIGEST: pa.array(digests, pa.binary(16)),
            THUMBNAILS: pa.array(thumbnails, pa.large_binary()),
        }.items():
            table = table.append_column(name, column)
        if not faults:
            return replace(records, table=table)
        errors = [(table["position"][row].as_py(), reason) for row, reason in faults.items()]
        return replace(
            records,
            table=table.take(np.delete(np.arange(len(table)), list(faults))),
            errors=sorted([*records.errors, *errors]),
            # A record's own size is not known here, so each counts as an average one.
            lost_bytes=records.lost_bytes + (records.size - records.lost_bytes) * len(faults) // len(table),
        )
