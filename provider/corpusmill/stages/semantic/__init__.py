from corpusmill.runtime.declaration import Pin, Scope, Stage

_MODEL_KEYS = tuple(f"dedup.semantic.{key}" for key in ("model", "pooling", "max_tokens"))

STAGE = Stage(
    "semantic_dedup",
    "Find paraphrases.",
    f"{__name__}.run",
    Scope.SHUFFLE,
    reads=("documents", "languages", "duplicates"),
    adds=("duplicates", "uncompared"),
    settings=("dedup.semantic", "language.keep", "code_files"),
    pins=(Pin("embedder", _MODEL_KEYS, f"{__name__}.model:pin", f"{__name__}.model:check"),),
    wanted=lambda recipe: recipe.dedup and recipe.dedup.semantic,
    uses_gpus=True,
    reasons={"semantic_duplicate": "says the same as an earlier document, as an embedding model judges it"},
)
