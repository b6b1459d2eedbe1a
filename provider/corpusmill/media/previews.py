"""What the report shows of a record: its thumbnails as they were compared, in their pictures' shapes."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from corpusmill.media.thumbnails import Thumbnails, views_of

_MOST_SHOWN, _LONGER_SIDE = 4, 96


def _preview(thumbnail: Any) -> str:
    scale = _LONGER_SIDE / max(thumbnail["width"], thumbnail["height"])
    width, height = (max(round(float(scale * thumbnail[side])), 1) for side in ("width", "height"))
    planes = [Image.fromarray(plane).resize((width, height)) for plane in (thumbnail["luma"], *thumbnail["colour"][:2])]
    Image.merge("YCbCr", planes).save(file := io.BytesIO(), "JPEG", quality=80)
    return base64.b64encode(file.getvalue()).decode()


def previews(thumbnails: Thumbnails) -> list[str]:
    """JPEG files in base64, from the first to the last."""
    shown = views_of(thumbnails)[0]
    return [_preview(shown[at]) for at in np.unique(np.linspace(0, len(shown) - 1, _MOST_SHOWN).round().astype(int))]
