from corpusmill.runtime.declaration import Scope, Stage

STAGE = Stage(
    "mix",
    "Weigh the sources, hold out a validation set, shuffle and pack.",
    f"{__name__}.run",
    Scope.SHUFFLE,
    reads=("shards", "kept", "tokens"),
    adds=("mix_parts", "mix_shares"),
    settings=("mix", "dedup.exact"),
    wanted=lambda recipe: recipe.mix,
)
