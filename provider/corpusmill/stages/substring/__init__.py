from corpusmill.recipe.added_signals import SUBSTRING_DUPLICATE
from corpusmill.runtime.declaration import Scope, Stage

STAGE = Stage(
    "substring_dedup",
    "Cut the passages that have stood before.",
    f"{__name__}.run",
    Scope.SHUFFLE,
    reads=("shards",),
    adds=("shards", "signals", "passages"),
    per_shard=("shards", "signals"),
    settings=("dedup.substring", "code_files", "pii.entities"),
    wanted=lambda recipe: recipe.dedup and recipe.dedup.substring,
    reasons={SUBSTRING_DUPLICATE: "too little was left once its repeated passages were cut"},
)
