from corpusmill.runtime.declaration import Pin, Stage

STAGE = Stage(
    "language",
    "Identify each document's language.",
    f"{__name__}.run",
    reads=("documents",),
    adds=("languages",),
    pins=(Pin("detector", ("language.model",), f"{__name__}.detector:pin", f"{__name__}.detector:check"),),
    wanted=lambda recipe: recipe.language,
)
