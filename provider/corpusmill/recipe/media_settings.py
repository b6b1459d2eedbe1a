"""The recipe's sections for pictures and clips."""

from pydantic import Field

from corpusmill.recipe.section import Section

_DISTANCE = (
    "The [distance](media.md#what-counts-as-a-copy) up to which two are copies. With 0, only identical ones are."
)
# Pillow itself refuses larger pictures.
_MOST_PIXELS = 178_956_970


class Images(Section):
    field: str = Field(
        default="image", min_length=1, description="The field that holds [the pictures](media.md#records)."
    )
    max_distance: float = Field(default=1, ge=0, le=2, description=_DISTANCE)
    max_pixels: int = Field(
        default=64_000_000, ge=1, le=_MOST_PIXELS, description="A record with a larger picture is an error."
    )


class Videos(Section):
    field: str = Field(default="video", min_length=1, description="The field that holds [the clips](media.md#records).")
    max_distance: float = Field(default=1, ge=0, le=2, description=_DISTANCE)
    max_pixels: int = Field(
        default=4096 * 2304, ge=1, le=_MOST_PIXELS, description="A record whose clip has larger frames is an error."
    )
    max_seconds: float = Field(default=600, gt=0, description="A record with a longer clip is an error.")
