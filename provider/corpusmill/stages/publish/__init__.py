from corpusmill.runtime.declaration import ALL_SETTINGS, Scope, Stage

STAGE = Stage(
    "publish",
    "Check the counts and publish the data set.",
    f"{__name__}.run",
    Scope.WHOLE_SET,
    reads=(
        "overview",
        "documents",
        "shards",
        "uncompared",
        "passages",
        "clusters",
        "forgotten",
        "labelled",
        "cutoffs",
        "kept",
        "tokens",
        "mix_parts",
        "mix_shares",
        "drops",
    ),
    settings=ALL_SETTINGS,
)
