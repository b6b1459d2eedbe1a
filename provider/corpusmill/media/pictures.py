"""Decodes a picture into thumbnails, with Pillow."""

import io
import warnings

import numpy as np
from PIL import ExifTags, Image

from corpusmill.media.pixels import is_flat
from corpusmill.media.shrinking import shrunk, thumbnail_of
from corpusmill.media.thumbnails import OPAQUE, SIDE, Encoding, Thumbnails, UnreadableMediaError
from corpusmill.text.arrays import Array

# Not all that Pillow knows: it would hand PostScript to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "PPM", "ICO")
_LOSSLESS = ("PNG", "GIF", "BMP", "PPM", "ICO")
_COMPARED_FRAMES, _MOST_FRAMES = 8, 10_000
# A JPEG that is decoded at less than this has a pattern of its own on fine print.
_LEAST_DECODED = 2 * SIDE, 2 * SIDE
# For each EXIF orientation: whether rows and columns change places, and then the step down and the step across.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
# Pillow holds these with four bytes a pixel, and hands them over fastest so.
_PADDED = {"RGB": "RGBX", "YCbCr": "YCbCrX"}
_LONGEST_SIDE = 65_535


def _in_eight_bits(picture: Image.Image) -> Image.Image:
    """Pillow's own conversion would clip deeper values, and leave a white picture."""
    values = np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0)
    highest = float(values.max())
    white = 65535 if picture.mode.startswith("I;16") else next((n for n in (1, 255, 65535) if highest <= n), highest)
    return Image.fromarray(np.clip(values * (255 / white) + 0.5, 0, 255).astype(np.uint8))


def _planes(picture: Image.Image, extent: tuple[float, float]) -> Array:
    rows = np.frombuffer(picture.tobytes("raw", _PADDED.get(picture.mode, picture.mode)), np.uint8)
    return shrunk(rows.reshape(picture.height, -1), 1 if picture.mode == "L" else 4, *map(float, extent))


def _laid_on_a_background(picture: Image.Image, mask: Image.Image) -> Array:
    """On white, unless nothing would be seen of it there."""
    for background in ("white", "black"):
        (laid := Image.new("RGB", picture.size, background)).paste(picture, mask=mask)
        planes = _planes(laid, picture.size)
        if not is_flat(thumbnail_of(planes, picture.size)["luma"][0]):
            break
    return planes


def _turned(planes: Array, orientation: int) -> Array:
    is_sideways, down, across = _TURNS[orientation]
    return (planes.swapaxes(-1, -2) if is_sideways else planes)[..., ::down, ::across]


def _views(picture: Image.Image) -> list[Thumbnails]:
    """Of its current frame: as it is shown, and then the plain view if that differs."""
    size = picture.size
    # A JPEG is decoded at a half, a quarter or an eighth of its size, which saves most of the work.
    drafted = picture.draft("YCbCr", _LEAST_DECODED)
    picture.load()
    # Pillow turns a TIFF itself, as it loads it.
    size, extent = (size, drafted[1][2:]) if drafted else (picture.size, picture.size)
    orientation = picture.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in picture.info else 1
    if picture.mode.startswith(("I", "F")):
        picture = _in_eight_bits(picture)
    if picture.has_transparency_data:
        picture = picture if picture.mode == "RGBA" else picture.convert("RGBA")
    elif picture.mode not in ("L", *_PADDED):
        picture = picture.convert("L" if picture.mode == "1" else "RGB")
    shown = plain = _planes(picture, extent)
    alpha, is_rgb = None, picture.mode != "YCbCr"
    if picture.mode == "RGBA" and (mask := picture.getchannel("A")).getextrema()[0] != OPAQUE:
        shown, alpha = _laid_on_a_background(picture, mask), _planes(mask, extent)[0]
    if orientation in _TURNS:
        shown, alpha = _turned(shown, orientation), None if alpha is None else _turned(alpha, orientation)
    plain_view = thumbnail_of(plain, size, is_rgb)
    if shown is plain:
        return [plain_view]
    plain_view["is_plain_view"] = True
    is_sideways = orientation in _TURNS and _TURNS[orientation][0]
    return [thumbnail_of(shown, (size[1], size[0]) if is_sideways else size, is_rgb, alpha), plain_view]


def _encoding(picture: Image.Image) -> Encoding:
    if picture.format not in _LOSSLESS:
        return Encoding.LOSSY
    return Encoding.PALETTE if picture.mode in ("P", "1") or picture.format == "GIF" else Encoding.LOSSLESS


def _decoded(picture: Image.Image, max_pixels: int) -> Thumbnails:
    def check(frames: int) -> None:
        if (
            frames * picture.width * picture.height > max_pixels
            or frames > _MOST_FRAMES
            or max(picture.size) > _LONGEST_SIDE
        ):
            raise UnreadableMediaError("image_too_large")

    check(1)
    # The further frames of a camera's JPEG are previews and depth maps.
    frames = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
    if frames == 1:
        views = _views(picture)
        return np.concatenate(views) if len(views) > 1 else views[0]
    shown = []
    for frame in np.unique(np.linspace(0, frames - 1, _COMPARED_FRAMES).round()):
        check(frames)
        picture.seek(int(frame))
        check(frames)
        shown.append(_views(picture)[0])
    return np.concatenate(shown)


def picture_thumbnails(content: bytes, max_pixels: int) -> Thumbnails:
    """An animation, or a file of several pages, gives some frames from its first to its last."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(content), formats=_FORMATS) as picture:
            thumbnails = _decoded(picture, max_pixels)
            thumbnails["encoding"] = _encoding(picture)
            return thumbnails
    except Image.DecompressionBombError:
        raise UnreadableMediaError("image_too_large") from None
    except (UnreadableMediaError, MemoryError):
        raise
    except Exception:  # Pillow's decoders raise errors of many kinds for bad data, and nothing here does I/O.
        raise UnreadableMediaError("corrupt_image") from None
