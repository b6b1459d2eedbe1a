"""The tables of docs/media.md. Accuracy is that of whole runs on the held-out half."""

import io
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from statistics import median

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from benchmarks.bench import RUNS, Bench
from benchmarks.media import clips as of_clips
from benchmarks.media import pictures as of_pictures
from benchmarks.tables import table
from corpusmill.media.pictures import picture_thumbnails
from corpusmill.media.pixels import is_flat

_CONTENDERS = {"corpusmill": "corpusmill", "Data-Juicer": "data_juicer_images"}
_MOST_COPIED, _ROWS_IN_A_FILE, _TIMED_PICTURES = 150, 500, 2000
_SHARES_OF_ANOTHER_ENDING = (0.5, 0.15)


def _input(bench: Bench, field: str, contents: Mapping[str, bytes]) -> Path:
    whole = pa.table({"id": list(contents), "text": [field] * len(contents), field: list(contents.values())})
    folder = bench.scratch(field)
    for start in range(0, len(whole), _ROWS_IN_A_FILE):
        pq.write_table(whole.slice(start, _ROWS_IN_A_FILE), folder / f"{start:06}.parquet")
    return folder


def _right(dropped: Mapping[str, str | None], names: list[str], way: str) -> int:
    """A copy has to name its original, or the survivor of that. Data-Juicer names none, so any drop counts."""
    return sum(dropped.get(f"{name}, {way}", "") in (None, name, dropped.get(name) or name) for name in names)


def _found(dropped: Mapping[str, str | None], names: list[str], way: str) -> float:
    return 100 * _right(dropped, names, way) / len(names)


def pictures(bench: Bench) -> Iterator[str]:
    rows, removals = {way: list[object]([way]) for way in of_pictures.COPIES}, list[list[object]]()
    counts, pairs, mistaken = [], [], []
    for kind in of_pictures.KINDS:
        originals = of_pictures.originals(kind, held_out=True)
        copied = list(originals)[:: max(len(originals) // _MOST_COPIED, 1)]
        decoded = ((name, of_pictures.upright(Image.open(io.BytesIO(originals[name])))) for name in copied)
        copies = {f"{name}, {way}": copy(one) for name, one in decoded for way, copy in of_pictures.COPIES.items()}
        folder = _input(bench, "image", originals | copies)
        ours, theirs = (bench.trial(contender, "images", folder).answer for contender in _CONTENDERS.values())
        for way, row in rows.items():
            row.append(f"{_found(ours, copied, way):.1f} ({_found(theirs, copied, way):.0f})")
        flat = sum(is_flat(picture_thumbnails(originals[name], 1 << 20)["luma"][0]) for name in copied)
        counts.append(f"{len(copied)} {kind}, {flat} of them flat")
        removals.append([kind, len(originals), *(len(originals.keys() & dropped.keys()) for dropped in (ours, theirs))])
        copies_dropped = sum(name in ours for name in copies)
        mistaken.append([kind, len(copies), copies_dropped - sum(_right(ours, copied, way) for way in rows)])
        pairs += [[name, ours[name]] for name in originals if name in ours]
    yield table("Copies found, % (Data-Juicer)", ["copy", *counts], rows.values())
    yield table("Copies that corpusmill dropped for another picture", ["kind", "copies", "for another"], mistaken)
    yield table("Originals removed", ["kind", "originals", *_CONTENDERS], removals)
    yield table("The originals that corpusmill removed", ["removed", "for"], pairs)


def clips(bench: Bench) -> Iterator[str]:
    originals, copies, other_endings = {}, dict[str, bytes](), {}
    for film, own in of_clips.films(held_out=True):
        for number, clip in enumerate(own):
            originals[name := f"{film} {number}"] = clip.saved()
            copies |= {f"{name}, {way}": copy(clip) for way, copy in of_clips.COPIES.items()}
            for share in _SHARES_OF_ANOTHER_ENDING if len(own) > 1 else ():
                other_endings[f"{name}, ending {share}"] = clip.ending_as(own[number - 1], share).saved()
    contents = originals | other_endings | copies
    warm_up = _input(bench, "video", dict.fromkeys("ab", next(iter(originals.values()))))
    trial = bench.trial("corpusmill", "videos", warm_up, _input(bench, "video", contents))
    found = [[way, _found(trial.answer, list(originals), way)] for way in of_clips.COPIES]
    yield table(f"Copies of {len(originals)} clips found, %", ["copy", "found"], found)
    distinct = {"originals": originals, "with another ending": other_endings}
    removed = [[kind, len(own), ", ".join(own.keys() & trial.answer.keys()) or 0] for kind, own in distinct.items()]
    yield table("Distinct clips", ["kind", "clips", "removed"], removed)
    yield table("Speed", ["clips", "CPU-seconds"], [[len(contents), trial.cpu_seconds]])


def _windows(photos: list[Image.Image], size: tuple[int, int], format: str, count: int) -> dict[str, bytes]:
    """Different parts of the photos, of which every tenth is the one before at half its size."""
    contents, options = {}, {"quality": 85} if format == "JPEG" else {}
    for number in range(count):
        turn, index = divmod(number - (is_copy := number % 10 == 9), len(photos))
        left, top = (side * turn / (4 * count / len(photos)) for side in photos[index].size)
        box = left, top, left + 0.7 * photos[index].width, top + 0.7 * photos[index].height
        window = photos[index].resize(size, box=box)
        contents[str(number)] = of_pictures.saved(window.reduce(2) if is_copy else window, format, **options)
    return contents


def speed(bench: Bench) -> Iterator[str]:
    originals = of_pictures.originals(of_pictures.PHOTOS, held_out=True)
    photos = [Image.open(io.BytesIO(content)).convert("RGB") for content in originals.values()]
    photos, rows = [photo for photo in photos if photo.width >= 800], []
    for format, size, share in (
        ("JPEG", (256, 256), 2),
        ("JPEG", (640, 480), 1),
        ("JPEG", (1600, 1200), 0.2),
        ("PNG", (640, 480), 0.2),
    ):
        contents = _windows(photos, size, format, max(int(_TIMED_PICTURES * share * bench.share), 20))
        folders = _input(bench, "image", dict(islice(contents.items(), 20))), _input(bench, "image", contents)
        trials = [
            [bench.trial(one, "images", *folders).cpu_seconds for one in _CONTENDERS.values()] for _ in range(RUNS)
        ]
        ours, theirs = (len(contents) / median(seconds) for seconds in zip(*trials, strict=True))
        kilobytes = sum(map(len, contents.values())) / len(contents) / 1000
        rows.append([f"{format}, {size[0]} × {size[1]}", len(contents), kilobytes, ours, theirs, ours / theirs])
    yield table("Pictures per CPU-second", ["pictures", "count", "kB each", *_CONTENDERS, "ratio"], rows)
