"""Decodes a picture into thumbnails, with Pillow."""

import io
import warnings

import numpy as np
from PIL import ExifTags, Image

from corpusmill.media.thumbnails import COLOUR_SIDE, OPAQUE, SIDE, THUMBNAIL, Encoding, Thumbnails, UnreadableMediaError

# Not all that Pillow knows: it would hand PostScript to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "PPM", "ICO")
_LOSSLESS = ("PNG", "GIF", "BMP", "PPM", "ICO")
_COMPARED_FRAMES, _MOST_FRAMES = 8, 10_000
# The cheap ways to shrink stop at so many times the thumbnail's size. Below it, they would leave their own pattern.
_LEAST_DECODED, _LEAST_AVERAGED = 2, 3
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_FIRST_SIDEWAYS_ORIENTATION = 5
Box = tuple[float, float, float, float]


def thumbnail_of(small: Image.Image, size: tuple[float, float], alpha: Image.Image | None = None) -> Thumbnails:
    """From a picture that has the thumbnail's size already."""
    thumbnail = np.zeros(1, THUMBNAIL)
    luma, blue, red = (small if small.mode == "YCbCr" else small.convert("YCbCr")).split()
    thumbnail["width"], thumbnail["height"] = size
    thumbnail["luma"] = np.frombuffer(luma.tobytes(), np.uint8).reshape(SIDE, SIDE)
    for index, plane in enumerate((blue, red, alpha)):
        values = np.frombuffer(plane.reduce(SIDE // COLOUR_SIDE).tobytes(), np.uint8) if plane else OPAQUE
        thumbnail["colour"][0, index].reshape(-1)[:] = values
    return thumbnail


def _in_eight_bits(picture: Image.Image) -> Image.Image:
    """Pillow's own conversion would clip deeper values, and leave a white picture."""
    values = np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0)
    highest = float(values.max())
    white = 65535 if picture.mode.startswith("I;16") else next((n for n in (1, 255, 65535) if highest <= n), highest)
    return Image.fromarray(np.clip(values * (255 / white) + 0.5, 0, 255).astype(np.uint8))


def _shrunk(picture: Image.Image, box: Box | None) -> Image.Image:
    return picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box, reducing_gap=_LEAST_AVERAGED)


def _views(picture: Image.Image) -> list[Thumbnails]:
    """Of its current frame: as it is shown, and then the plain view if that differs."""
    size = picture.size
    # A JPEG is decoded at a half, a quarter or an eighth of its size, which saves most of the work.
    drafted = picture.draft("YCbCr", (_LEAST_DECODED * SIDE, _LEAST_DECODED * SIDE))
    picture.load()
    box, alpha = drafted[1] if drafted else None, None
    has_exif = "exif" in picture.info or picture.format == "TIFF"
    orientation = picture.getexif().get(ExifTags.Base.Orientation, 1) if has_exif else 1
    # Pillow turns a TIFF as it loads it.
    size = size if drafted else picture.size
    if picture.mode.startswith(("I", "F")):
        picture = _in_eight_bits(picture)
    if picture.has_transparency_data:
        picture = picture if picture.mode == "RGBA" else picture.convert("RGBA")
        alpha = picture.getchannel("A")
        alpha = None if alpha.getextrema()[0] == OPAQUE else alpha
    if picture.mode not in ("L", "RGB", "YCbCr"):
        picture = picture.convert("L" if picture.mode == "1" else "RGB")
    shown = plain = _shrunk(picture, box)
    if alpha:
        on_white = Image.new("RGB", picture.size, "white")
        on_white.paste(picture, mask=alpha)
        shown, alpha = _shrunk(on_white, box), _shrunk(alpha, box)
    if orientation in _TURNS:
        shown, alpha = shown.transpose(_TURNS[orientation]), alpha and alpha.transpose(_TURNS[orientation])
    if shown is plain:
        return [thumbnail_of(shown, size)]
    is_sideways = orientation in _TURNS and orientation >= _FIRST_SIDEWAYS_ORIENTATION
    plain_view = thumbnail_of(plain, size)
    plain_view["is_plain_view"] = True
    return [thumbnail_of(shown, (size[1], size[0]) if is_sideways else size, alpha), plain_view]


def _encoding(picture: Image.Image) -> Encoding:
    if picture.format not in _LOSSLESS:
        return Encoding.LOSSY
    return Encoding.PALETTE if picture.mode in ("P", "1") or picture.format == "GIF" else Encoding.LOSSLESS


def _decoded(picture: Image.Image, max_pixels: int) -> Thumbnails:
    def check(frames: int) -> None:
        if frames * picture.width * picture.height > max_pixels or frames > _MOST_FRAMES:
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
