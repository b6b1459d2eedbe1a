import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from corpusmill.media.distances import are_copies
from corpusmill.media.pictures import picture_thumbnails
from corpusmill.media.sketches import band_hashes, neighbours, sketch_of
from corpusmill.media.thumbnails import UnreadableMediaError, views_of
from tests.support.data import words
from tests.support.media import half, picture, saved

PHOTO = picture(1)
GREY = PHOTO.convert("L")


def thumbnails(content):
    return picture_thumbnails(content, 1_000_000)


def bands(content):
    sketches = [sketch for sketch in map(sketch_of, views_of(thumbnails(content))) if sketch is not None]
    return set(band_hashes(np.array(sketches, np.uint8).reshape(-1, 32)).ravel().tolist())


def match(first, second):
    return are_copies(thumbnails(first), thumbnails(second), 1)


def oriented(image, orientation, format="JPEG"):
    (exif := Image.Exif())[0x0112] = orientation
    return saved(image, format, exif=exif)


def cut_out(box=(30, 20, 170, 130), image=PHOTO):
    ImageDraw.Draw(mask := Image.new("L", image.size)).ellipse(box, 255)
    return Image.merge("RGBA", [*image.split(), mask])


def on_white(image):
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def page(lines):
    ImageDraw.Draw(image := Image.new("L", (400, 500), "white")).multiline_text((20, 20), "\n".join(lines), "black")
    return image


def lines(seed):
    return [" ".join(words(100 * seed + line, 10)) for line in range(30)]


def animation(seeds, format="GIF"):
    first, *others = map(picture, seeds)
    return saved(first, format, save_all=True, append_images=others)


COPIES = {
    "half": (saved(PHOTO), saved(half(PHOTO), "JPEG")),
    "recompressed": (saved(PHOTO, "JPEG", quality=95), saved(PHOTO, "JPEG", quality=30, progressive=True)),
    **{format: (saved(PHOTO), saved(PHOTO, format)) for format in ("WEBP", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000")},
    "cmyk": (saved(PHOTO), saved(PHOTO.convert("CMYK"), "JPEG")),
    "16 bits": (saved(GREY, "JPEG"), saved(Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257))),
    "floats": (saved(GREY), saved(Image.fromarray(np.asarray(GREY, np.float32) / 255), "TIFF")),
    **{
        f"turned {format}": (saved(PHOTO), oriented(PHOTO.transpose(Image.Transpose.ROTATE_90), 6, format))
        for format in ("JPEG", "TIFF", "PNG")
    },
    "orientation lost": (oriented(PHOTO, 8), saved(half(PHOTO))),
    "on white": (saved(cut_out()), saved(on_white(cut_out()), "JPEG")),
    "white shape": (saved(white := cut_out(image=Image.new("RGB", PHOTO.size, "white"))), saved(half(white))),
    "alpha lost": (saved(cut_out()), saved(PHOTO, "JPEG")),
    "page": (saved(page(lines(1))), saved(half(page(lines(1))), "JPEG")),
    "animation": (animation([1, 2, 3]), animation([1, 2, 3], "WEBP")),
}
OTHERS = {
    "another": (saved(PHOTO), saved(picture(2))),
    "without colour": (saved(PHOTO), saved(GREY)),
    "stretched": (saved(PHOTO), saved(PHOTO.resize((200, 200)))),
    "another cut": (saved(cut_out()), saved(cut_out((60, 20, 140, 130)))),
    "pages": (saved(page(lines(1)), "JPEG"), saved(page(lines(2)), "JPEG")),
    "one word": (saved(page(["Total: 1500", *lines(1)])), saved(page(["Total: 7800", *lines(1)]))),
    "nearly blank": (saved(page(["Chapter one"]), "JPEG"), saved(page(["Chapter two"]), "JPEG")),
    "blank": tuple(saved(Image.new("L", (99, 99), level)) for level in (255, 254)),
    "faint": tuple(saved(picture(seed).point(lambda level: 120 + level // 8), "JPEG") for seed in (1, 2)),
    "same first frame": (animation([1, 2, 3]), animation([1, 2, 4])),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_is_a_candidate_and_matches(name):
    first, second = COPIES[name]
    assert bands(first) & bands(second)
    assert match(first, second)
    assert match(second, first)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("size", [(333, 250), (20, 70), (1, 1)])
def test_a_thumbnail_is_what_pillow_would_make(orientation, size):
    content = oriented(picture(1, size), orientation, "PNG")
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).resize((64, 64), Image.Resampling.BILINEAR)
    assert np.abs(thumbnails(content)[0]["luma"] - np.asarray(expected.convert("L"), float)).max() <= 1


@pytest.mark.parametrize("name", OTHERS)
def test_different_pictures_do_not_match(name):
    assert not match(*OTHERS[name])


def declaring(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return saved(PHOTO)[:12] + header + struct.pack(">I", zlib.crc32(header)) + saved(PHOTO)[33:]


UNFIT = {
    "empty": (b"", "corrupt_image"),
    "a web page": (b"<html>Not found</html>", "corrupt_image"),
    "half a JPEG": (saved(PHOTO, "JPEG")[:2000], "corrupt_image"),
    "half a PNG": (saved(PHOTO)[:9000], "corrupt_image"),
    "PostScript": (saved(PHOTO, "EPS"), "corrupt_image"),
    # These two have too few bytes for their size, so decoding them would give the other reason.
    "large": (declaring(1001, 1000), "image_too_large"),
    "huge": (declaring(90_000, 90_000), "image_too_large"),
    "many frames": (animation(range(34), "TIFF"), "image_too_large"),
}


@pytest.mark.parametrize("name", UNFIT)
def test_an_unfit_picture_is_refused_with_its_reason(name):
    content, reason = UNFIT[name]
    with pytest.raises(UnreadableMediaError, match=reason):
        thumbnails(content)


def test_in_a_full_bucket_each_record_gets_a_few_pairs_and_the_first_among_them():
    count, sketches = 5000, np.zeros((5000, 4), np.uint64)
    sketches[:, 0] = np.arange(count)
    rows, twins, _ = neighbours(np.zeros(count, np.uint64), np.arange(count), sketches).T
    assert np.bincount(rows).max() == 3
    assert set(rows[twins == 0]) == set(range(1, count))
