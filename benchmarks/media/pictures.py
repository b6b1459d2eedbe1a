"""Real pictures from Debian's packages, pages of real text, and the ways in which a copy of either is made."""

import io
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from PIL import Image, ImageDraw, ImageFont, ImageOps

from benchmarks.inputs import ENGLISH, corpus
from benchmarks.installs import debian_files

PHOTOS, CUT_OUTS, MANUALS, PAGES = "photos and wallpapers", "cut-outs", "figures and screenshots", "pages of text"
_PACKAGES = {
    PHOTOS: (
        *("gnome-backgrounds", "lomiri-wallpapers-16.04", "lomiri-wallpapers-20.04", "mate-backgrounds"),
        *("palapeli-data", "plasma-workspace-wallpapers", "python3-skimage", "ukui-wallpapers"),
        *("wordpress-theme-twentytwentyone", "lebiniou-data"),
    ),
    CUT_OUTS: ("tuxpaint-stamps-default",),
    MANUALS: ("gimp-help-en", "opencv-doc"),
}
KINDS = (*_PACKAGES, PAGES)
_LEAST_SIDE, _LARGEST_SIDE, _PAGES = 64, 1024, 200


def saved(picture: Image.Image, format: str, **options: Any) -> bytes:
    picture.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def _on_white(picture: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")).convert("RGB")


def _half(picture: Image.Image, way: Image.Resampling = Image.Resampling.BICUBIC) -> Image.Image:
    return picture.resize((picture.width // 2, picture.height // 2), way)


def _sideways(picture: Image.Image) -> bytes:
    (exif := Image.Exif())[0x0112] = 6
    return saved(_on_white(picture).transpose(Image.Transpose.ROTATE_90), "JPEG", quality=90, exif=exif)


COPIES: dict[str, Callable[[Image.Image], bytes]] = {
    "half the size": lambda picture: saved(_half(picture), "PNG", compress_level=1),
    "half the size, JPEG 75": lambda picture: saved(_half(_on_white(picture), Image.Resampling.LANCZOS), "JPEG"),
    "JPEG 60": lambda picture: saved(_on_white(picture), "JPEG", quality=60),
    "JPEG 30": lambda picture: saved(_on_white(picture), "JPEG", quality=30),
    "JPEG 75, alpha discarded": lambda picture: saved(picture.convert("RGB"), "JPEG"),
    "WebP 70": lambda picture: saved(picture, "WEBP", quality=70, method=0),
    "GIF": lambda picture: saved(_on_white(picture), "GIF"),
    "CMYK JPEG": lambda picture: saved(_on_white(picture).convert("CMYK"), "JPEG", quality=85),
    "turned, with EXIF orientation": _sideways,
}


def _is_held_out(name: str) -> bool:
    return xxhash.xxh3_64_intdigest(name.encode()) % 2 == 1


def _files(package: str) -> Iterator[tuple[str, Path]]:
    """Of a wallpaper that comes in several sizes, one."""
    folder, seen = debian_files(package), set[object]()
    for file in sorted(folder.rglob("*")):
        if file.suffix.lower() in (".jpg", ".jpeg", ".png", ".webp") and file.is_file() and not file.is_symlink():
            subject = str(file).partition("/contents/")[0], xxhash.xxh3_128_digest(file.read_bytes())
            if seen.isdisjoint(subject):
                seen.update(subject)
                yield f"{package}/{file.relative_to(folder)}", file


def _original(file: Path) -> bytes | None:
    """The file as it is, unless it is larger than pictures for training are."""
    if file.name == "truncated.jpg":
        return None
    with Image.open(file) as picture:
        if min(picture.size) < _LEAST_SIDE:
            return None
        if max(picture.size) <= _LARGEST_SIDE:
            return file.read_bytes()
        picture.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
        small = upright(picture)
        return saved(small, "JPEG", quality=92) if picture.format == "JPEG" else saved(small, "PNG", compress_level=1)


def upright(picture: Image.Image) -> Image.Image:
    if picture.mode == "I;16":
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return ImageOps.exif_transpose(picture).convert("RGBA" if picture.has_transparency_data else "RGB")


def _pages() -> Iterator[tuple[str, str]]:
    """All of one layout, with full lines, so that only their words tell them apart."""
    words = (" ".join(text.split()) for text in corpus().filter(ENGLISH)["text"].to_pylist())
    long = {text[1000:1040]: text[1000:] for text in words if len(text) > 6000}
    for number, text in enumerate(list(long.values())[:_PAGES]):
        yield f"page {number}", "\n".join(textwrap.wrap(text, 90)[:45])


def _printed(text: str) -> bytes:
    page = Image.new("L", (724, 1024), "white")
    ImageDraw.Draw(page).multiline_text((50, 60), text, "black", ImageFont.load_default(14), spacing=6)
    return saved(page, "PNG")


def originals(kind: str, held_out: bool) -> dict[str, bytes]:
    """The limits of the comparison were chosen on the half that is not held out."""
    if kind == PAGES:
        return {name: _printed(text) for name, text in _pages() if _is_held_out(name) == held_out}
    files = (one for package in _PACKAGES[kind] for one in _files(package))
    contents = {name: _original(file) for name, file in files if _is_held_out(name) == held_out}
    return {name: content for name, content in contents.items() if content}
