from corpusmill.recipe.filtering import RULE_SETTINGS, rankings_of
from corpusmill.runtime.declaration import Scope, Stage

STAGE = Stage(
    "rank",
    "Find where each top or bottom share ends.",
    f"{__name__}.run",
    Scope.SHUFFLE,
    reads=("shards", "signals"),
    adds=("cutoffs",),
    settings=RULE_SETTINGS,
    wanted=rankings_of,
)
