"""Clips that are cut from real films in Debian's packages, and the ways in which a copy of one is made."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, cast

import av

from benchmarks.installs import debian_files

# Street scenes, animation, animals, screen recordings and generated art. Several are from a camera that does not move.
_TUNING = {
    "opencv-doc": ("tree.avi", "Megamind.avi"),
    "python-kivy-examples": ("cityCC0.mpg",),
    "forensics-samples-files": ("movie-hello.mp4",),
    "lebiniou-data": ("*_12-1*.mp4",),
}
_HELD_OUT = {
    "opencv-doc": ("vtest.avi",),
    "python3-imageio": ("cockatoo.mp4",),
    "gnome-user-docs": ("display-dual-monitors.webm",),
    "lebiniou-data": ("*_12-2*.mp4", "*_12-3*.mp4"),
}
_SECONDS, _WIDTH, _MOST_OF_A_FILM = 3, 384, 12


@dataclass(frozen=True)
class Clip:
    frames: Sequence[av.VideoFrame]
    rate: int

    def saved(self, format: str = "mp4", codec: str = "libx264", shrink: int = 1, **options: str) -> bytes:
        with av.open(file := io.BytesIO(), "w", format) as container:
            usual = {"preset": "veryfast"} if codec == "libx264" else {}
            stream = cast(Any, container.add_stream(codec, self.rate, usual | options))
            stream.width, stream.height = (
                side // shrink // 2 * 2 for side in (self.frames[0].width, self.frames[0].height)
            )
            for frame in self.frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(), "yuv420p")))
            container.mux(stream.encode())
        return file.getvalue()

    def at(self, rate: int) -> "Clip":
        """Frames are dropped or repeated, as FFmpeg does it."""
        moments = range(round(len(self.frames) * rate / self.rate))
        return Clip([self.frames[min(int((n + 0.5) * self.rate / rate), len(self.frames) - 1)] for n in moments], rate)

    def ending_as(self, other: "Clip", share: float) -> "Clip":
        cut = round(len(self.frames) * (1 - share))
        return replace(self, frames=[*self.frames[:cut], *other.frames[cut:]])


COPIES: dict[str, Callable[[Clip], bytes]] = {
    "half the size": lambda clip: clip.saved(shrink=2),
    "H.264 at CRF 33": lambda clip: clip.saved(crf="33"),
    "VP9 in WebM": lambda clip: clip.saved("webm", "libvpx-vp9", deadline="realtime", crf="36", b="0"),
    "MPEG-4 in AVI": lambda clip: clip.saved("avi", "mpeg4", b="800k"),
    "MPEG-TS": lambda clip: clip.saved("mpegts"),
    "12 frames a second": lambda clip: clip.at(12).saved("matroska"),
    "50 frames a second, half the size": lambda clip: clip.at(50).saved("mov", shrink=2),
}


def _cut(film: Path) -> Iterator[Clip]:
    with av.open(str(film)) as container:
        video = container.streams.video[0]
        rate, height = min(round(video.guessed_rate or 25), 30), _WIDTH * video.height // video.width // 4 * 4
        frames = (frame.reformat(_WIDTH, height, "yuv420p") for frame in container.decode(video))
        while len(own := list(islice(frames, _SECONDS * rate))) == _SECONDS * rate:
            yield Clip(own, rate)


def films(held_out: bool) -> Iterator[tuple[str, list[Clip]]]:
    """Each film's name and its consecutive clips. The limits of the comparison were chosen on those not held out."""
    for package, patterns in (_HELD_OUT if held_out else _TUNING).items():
        for pattern in patterns:
            for film in sorted(file for file in debian_files(package).rglob(pattern) if not file.is_symlink()):
                yield film.name, list(islice(_cut(film), 3 if package == "lebiniou-data" else _MOST_OF_A_FILM))
