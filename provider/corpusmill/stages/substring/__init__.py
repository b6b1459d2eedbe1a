from corpusmill.recipe.added_signals import SUBSTRING_DUPLICATE
from corpusmill.runtime.declaration import Scope, Stage

STAGE = Stage(
    "substring_dedup",
    "Cut the passages that have stood before.",
    f"{__name__}.run",
    Scope.SHUFFLE,
    reads=("shards",),
    adds=("shards", "passages"),
    per_shard=("shards",),
    settings=("dedup.substring", "code_files"),
    wanted=lambda recipe: recipe.dedup and recipe.dedup.substring,
    reasons={SUBSTRING_DUPLICATE: "too little was left once its repeated passages were cut"},
)
