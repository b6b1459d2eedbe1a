from corpusmill.runtime.declaration import Pin, Scope, Stage

STAGE = Stage(
    "split",
    "Gather the survivors of dedup into shards of one language.",
    f"{__name__}.run",
    Scope.SHUFFLE,
    reads=("documents", "overview", "duplicates", "languages"),
    adds=("shards", "drops", "clusters", "forgotten"),
    settings=("language.keep", "boilerplate", "dedup.fuzzy", "pii.entities"),
    pins=(Pin("forgotten", ("output", "dedup.against"), "corpusmill.stages.shared.forgotten:pin_forgotten"),),
    reasons={
        "language_not_kept": "its language is not in language.keep",
        "forgotten": "it was taken down, or is a copy of a document that was",
    },
)
