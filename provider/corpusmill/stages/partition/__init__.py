from corpusmill.runtime.declaration import Scope, Stage

STAGE = Stage(
    "split",
    "Gather the survivors of dedup into shards of one language.",
    f"{__name__}.run",
    Scope.SHUFFLE,
    reads=("documents", "overview", "duplicates", "languages"),
    adds=("shards", "drops", "clusters"),
    settings=("language.keep", "boilerplate"),
    reasons={"language_not_kept": "its language is not in language.keep"},
)
