"""All that is kept of a picture or a clip for comparing it: small squares, whatever its own shape."""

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
        ("is_plain_view", "<u4"),
        ("luma", "u1", (SIDE, SIDE)),
        ("colour", "u1", (3, COLOUR_SIDE, COLOUR_SIDE)),
    ]
)
"""`seconds` is the clip's length, and 0 for a picture. `colour` has the planes Cb, Cr and alpha.

A picture is turned upright and laid on white. Many programs do neither when they save a copy, so a picture that needed
either also has a plain view, of its pixels as they are stored.
"""
Thumbnails = NDArray[Any]


class UnreadableMediaError(Exception):
    """Its argument is the reason for the error row."""


def thumbnails_in(stored: Any) -> Thumbnails:
    return np.frombuffer(stored, THUMBNAIL)
