from corpusmill.runtime.declaration import Scope, Stage

EXACT = Stage(
    "exact_dedup",
    "Find identical documents.",
    f"{__name__}.exact",
    Scope.SHUFFLE,
    reads=("documents", "overview"),
    adds=("duplicates",),
    wanted=lambda recipe: recipe.dedup and recipe.dedup.exact,
    reasons={"exact_duplicate": "the same text as an earlier document"},
)
FUZZY = Stage(
    "fuzzy_dedup",
    "Find near duplicates.",
    f"{__name__}.fuzzy",
    Scope.SHUFFLE,
    reads=("documents", "overview", "duplicates"),
    adds=("duplicates",),
    settings=("dedup.fuzzy",),
    wanted=lambda recipe: recipe.dedup and recipe.dedup.fuzzy,
    reasons={"near_duplicate": "nearly the same text as an earlier document"},
)
