"""How far apart two records are, by their thumbnails. Up to 1, resizing and compression explain the difference."""

from math import inf
from typing import Any

from corpusmill.media.pixels import colour_distance, is_flat, luma_distance
from corpusmill.media.thumbnails import OPAQUE, Encoding, Thumbnails, views_of

# Encoders round a side to whole pixels, and those of video to even ones.
_PICTURE_ROUNDING, _CLIP_ROUNDING = 1, 2
_SECONDS_APART, _SHARE_OF_SECONDS = 0.3, 0.01
# An icon is not the copy of every large picture that looks like it from afar.
_ICON_SIDE, _MOST_ICON_SHRINKING = 64, 4.5
_PALETTE_NOISE, _CLIP_NOISE = 2.0, 1.5
_PER_JITTER, _MOST_FOR_JITTER = 0.3, 3.5
# Between lossless files of one size, neither resizing nor compression explains anything.
_SAME_SIZE, _LOSSLESS_STRICTNESS = 1.05, 4


def _have_one_shape(small: Any, large: Any) -> bool:
    width, height, seconds = float(small["width"]), float(small["height"]), float(small["seconds"])
    across, down = float(large["width"]), float(large["height"])
    rounding = _CLIP_ROUNDING if seconds else _PICTURE_ROUNDING
    return bool(
        abs(width / across - height / down) <= rounding * (1 / across + 1 / down)
        and (min(width, height) >= _ICON_SIDE or across <= _MOST_ICON_SHRINKING * width)
        and (seconds > 0) == (large["seconds"] > 0)
        and abs(seconds - large["seconds"]) <= _SECONDS_APART + _SHARE_OF_SECONDS * seconds
    )


def _distance(first: Any, second: Any) -> float:
    small, large = (first, second) if first["width"] <= second["width"] else (second, first)
    if not _have_one_shape(small, large):
        return inf
    size, encodings = (float(small["width"]), float(small["height"])), {int(first["encoding"]), int(second["encoding"])}
    is_quantized = Encoding.PALETTE in encodings and len(encodings) > 1
    noise = _CLIP_NOISE if small["seconds"] else _PALETTE_NOISE if is_quantized else 1.0
    is_resized = bool(large["width"] > _SAME_SIZE * size[0])
    have_alpha = first["colour"][2].min() < OPAQUE and second["colour"][2].min() < OPAQUE
    distance = max(
        luma_distance(first["luma"], second["luma"], *size, noise, is_resized),
        *(
            colour_distance(first["colour"][n], second["colour"][n], *size, noise)
            for n in range(3 if have_alpha else 2)
        ),
    )
    # At another frame rate, a cut or a flash falls a little earlier or later.
    distance /= min(1 + _PER_JITTER * float(max(first["jitter"], second["jitter"])), _MOST_FOR_JITTER)
    are_lossless = Encoding.LOSSY not in encodings and not is_quantized
    return distance * (_LOSSLESS_STRICTNESS if are_lossless and not is_resized else 1)


def _are_within(first: Thumbnails, second: Thumbnails, limit: float) -> bool:
    if len(first) != len(second) or not all(_distance(*pair) <= limit for pair in zip(first, second, strict=True)):
        return False
    return not any(all(map(is_flat, view["luma"])) for view in (first, second))


def are_copies(first: Thumbnails, second: Thumbnails, limit: float) -> bool:
    """Every picture and every moment has to match, in order.

    A plain view is compared only with a record that has none, since two pictures may differ in their alpha alone.
    """
    ones, others = views_of(first), views_of(second)
    pairs = [(ones[0], others[0]), *([(ones[-1], others[-1])] if len(ones) != len(others) else [])]
    return any(_are_within(one, other, limit) for one, other in pairs)
