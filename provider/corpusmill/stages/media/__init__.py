from corpusmill.runtime.declaration import Scope, Stage

IMAGES = Stage(
    "image_dedup",
    "Find copies of pictures.",
    f"{__name__}.run",
    Scope.SHUFFLE,
    reads=("documents", "duplicates"),
    adds=("duplicates",),
    settings=("dedup.images.max_distance",),
    wanted=lambda recipe: recipe.dedup and recipe.dedup.images,
    reasons={"image_duplicate": "the same picture as an earlier record"},
)
VIDEOS = Stage(
    "video_dedup",
    "Find copies of clips.",
    f"{__name__}.run",
    Scope.SHUFFLE,
    reads=("documents", "duplicates"),
    adds=("duplicates",),
    settings=("dedup.videos.max_distance",),
    wanted=lambda recipe: recipe.dedup and recipe.dedup.videos,
    reasons={"video_duplicate": "the same clip as an earlier record"},
)
