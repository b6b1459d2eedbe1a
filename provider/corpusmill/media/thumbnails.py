"""All that is kept of a picture or a clip for comparing it: small squares, whatever its own shape."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIDE, COLOUR_SIDE = 64, 16
OPAQUE = 255

THUMBNAIL = np.dtype(
    [
        ("width", "<f4"),
        ("height", "<f4"),
        ("seconds", "<f4"),
        ("jitter", "<f4"),
        ("encoding", "<u2"),
        ("is_plain_view", "<u2"),
        ("luma", "u1", (SIDE, SIDE)),
        ("colour", "u1", (3, COLOUR_SIDE, COLOUR_SIDE)),
    ]
)
"""`seconds` is the clip's length, and 0 for a picture. `jitter` is by about how many levels the thumbnail would
change if its frames came one frame later. `colour` has the planes Cb, Cr and alpha.

A picture is turned upright and laid on white. Many programs do neither when they save a copy, so a picture that needed
either also has a plain view, of its pixels as they are stored.
"""
Thumbnails = NDArray[Any]


class Encoding(IntEnum):
    LOSSY = 0
    LOSSLESS = 1
    PALETTE = 2


class UnreadableMediaError(Exception):
    """Its argument is the reason for the error row."""


def thumbnails_in(stored: Any) -> Thumbnails:
    """A copy, since numba would compile each kernel again for an array that cannot be written."""
    return np.frombuffer(bytearray(stored), THUMBNAIL)


def views_of(thumbnails: Thumbnails) -> list[Thumbnails]:
    """A record as it is shown and, if that differs, with each plain view in place of the thumbnail before it."""
    if not (is_plain := thumbnails["is_plain_view"] > 0).any():
        return [thumbnails]
    return [thumbnails[~is_plain], thumbnails[~np.roll(is_plain, -1)]]
