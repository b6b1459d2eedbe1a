"""WebDataset: tar files in which neighbours of one name, such as `cat.jpg` and `cat.txt`, make up a record.

A position is a record's number in its file, from 1. Nothing is unpacked to a disk, and no link is followed.
"""

import re
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, islice
from typing import Any, BinaryIO, Self, cast

from corpusmill.errors import UserError
from corpusmill.formats.json_values import parse
from corpusmill.formats.nested import lift_from_record
from corpusmill.formats.records import MAX_MEDIA_BYTES, Extent, Layout, Reader, Records, Survey, extents_at
from corpusmill.formats.rows import Record, Row, batched
from corpusmill.formats.streams import DAMAGE, PACKED, Window, damage_reason, is_packed, unpacked

PICTURE = re.compile(r"(?i)(^|\.)(jpe?g|png|webp|gif|bmp|tiff?|avif|jp2|p[bgp]m|ico)$")
CLIP = re.compile(r"(?i)(^|\.)(mp4|m4v|mov|3gp|mkv|webm|avi|m2?ts|mpe?g|flv|ogv|wmv)$")
_TEXT = re.compile(r"(^|\.)(txt|text|caption|cls)$")
_CAPTIONS = ("txt", "text", "caption", "json.caption", "json.text")
_KEY = "__key__"
_NAME = re.compile(r"(?:\./)*((?:.*/)?[^./]+)\.([^/]+)")
_SURVEYED_MEMBERS = 200
_SURVEYED_BYTES = 16 << 20
_MOST_FIELDS = 256


class _BadHeaderError(Exception):
    pass


def is_tar(name: str) -> bool:
    return re.search(rf"\.tar({PACKED})?$", name.lower()) is not None


def _members(file: BinaryIO, name: str, extent: Extent) -> Iterator[tuple[str, str, tarfile.TarInfo, tarfile.TarFile]]:
    """Each with its key and its extension."""
    may_end = extent.stop is not None

    class Checked(tarfile.TarInfo):
        """tarfile takes a header that is damaged or missing for the archive's end."""

        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
            nonlocal may_end
            try:
                member = super().fromtarfile(archive)
            except tarfile.HeaderError as error:
                fault = type(error).__name__
                may_end |= fault == "EOFHeaderError"
                if fault == "EOFHeaderError" or (fault == "EmptyHeaderError" and may_end):
                    raise
                raise (EOFError if fault in ("EmptyHeaderError", "TruncatedHeaderError") else _BadHeaderError) from None
            may_end = extent.stop is not None
            return member

    stream = unpacked(cast(BinaryIO, Window(file, extent.start, extent.stop)), name)
    # Archives that were joined with `cat` have zeros between them.
    with tarfile.TarFile(fileobj=stream, tarinfo=Checked, ignore_zeros=True, errors="replace") as archive:
        while member := archive.next():
            cast(Any, archive).members.clear()
            if not member.isdir() and (named := _NAME.fullmatch(member.name)):
                yield named[1], named[2].lower(), member, archive


def _value(extension: str, content: bytes) -> Any:
    """What does not parse stays as bytes."""
    if extension.rpartition(".")[2] == "json" and isinstance(parsed := parse(content), dict):
        return parsed
    with suppress(UnicodeDecodeError):
        return content.decode("utf-8-sig") if _TEXT.search(extension) else content
    return content


def _record(key: str, members: Record, layout: Layout) -> Record | str:
    for path in (layout.id, *([layout.text] if layout.text != _CAPTIONS[0] else _CAPTIONS)):
        lift_from_record(members, path)
        if path != layout.id and path in members:
            members[layout.text] = members.pop(path)
            break
    if isinstance(caption := members.get(layout.text), bytes):
        try:
            members[layout.text] = caption.decode()
        except UnicodeDecodeError:
            return "invalid_utf8"
    for field, kind in ((layout.image_field, PICTURE), (layout.video_field, CLIP)):
        if field and field not in members and len(found := list(filter(kind.search, members))) == 1:
            members[field] = members.pop(found[0])
    if any(PICTURE.search(name) or CLIP.search(name) for name in members):
        members.setdefault(layout.text, "")
    return {_KEY: key} | members


def _rows(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Row]:
    position, size, last, fault = extent.first_position, 0, None, None
    members: Record = {}
    try:
        for key, extension, member, archive in _members(file, name, extent):
            if last is not None and (key != last or extension in members):
                yield position, fault or _record(last, members, layout), size
                position, size, fault, members = position + 1, 0, None, {}
            last, size = key, size + tarfile.BLOCKSIZE + member.size
            if size > MAX_MEDIA_BYTES or not member.isfile():
                members[extension], fault = None, "too_large" if member.isfile() else "media_not_found"
            elif stream := archive.extractfile(member):
                members[extension] = _value(extension, stream.read())
    except (tarfile.ReadError, *DAMAGE) as error:
        yield position, "truncated_file" if isinstance(error, tarfile.ReadError) else damage_reason(error), size
    except (_BadHeaderError, ValueError, OverflowError):
        yield position, "corrupt_file", size
    else:
        if last is not None:
            yield position, fault or _record(last, members, layout), size


def _read(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Records]:
    return batched(name, _rows(file, name, layout, extent), layout, _MOST_FIELDS)


_UNREADABLE = (tarfile.TarError, _BadHeaderError, ValueError, OverflowError, *DAMAGE)


def _survey(file: BinaryIO, name: str, size: int, text: str | None, id: str | None) -> Survey:
    names = []
    # A damaged file is left to `ingest`, which makes an error row of it.
    with suppress(*_UNREADABLE):
        for key, extension, member, _ in islice(_members(file, name, Extent()), _SURVEYED_MEMBERS):
            names.append((key, extension))
            if member.offset > _SURVEYED_BYTES:
                break
        if not any(PICTURE.search(one) or CLIP.search(one) for _, one in names):
            raise UserError(f"{name} is no WebDataset: it does not start with pictures or clips.")
        keys = [key for key, _ in groupby(key for key, _ in names)]
        if len(set(keys)) < len(keys) and len(set(names)) == len(names):
            raise UserError(f"{name} is no WebDataset: a record's files lie apart. Pack it with tar --sort=name.")
    return Survey(Layout(text or _CAPTIONS[0], id or _KEY), size)


def _divide(file: BinaryIO, name: str, size: int, layout: Layout, parts: int) -> list[Extent]:
    """Byte ranges of whole records. Numbering them takes each member's header."""

    def marks() -> Iterator[tuple[float, int, int]]:
        position, last, extensions = 0, None, set[str]()
        with suppress(*_UNREADABLE):
            for key, extension, member, _ in _members(file, name, Extent()):
                if key != last or extension in extensions:
                    position, last, extensions = position + 1, key, set()
                    yield member.offset / size, member.offset, position
                extensions.add(extension)

    return [Extent()] if is_packed(name) else extents_at(marks(), parts)


READER = Reader(_survey, _divide, _read, may_end_in_zeros=True)
