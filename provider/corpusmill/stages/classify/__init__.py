from corpusmill.recipe.filtering import RULE_SETTINGS
from corpusmill.recipe.llm import own_models
from corpusmill.runtime.declaration import Pin, Stage

STAGE = Stage(
    "classify",
    "Score the documents that the rules keep.",
    f"{__name__}.run",
    reads=("shards", "signals"),
    adds=("signals",),
    settings=("classifiers", *RULE_SETTINGS),
    pins=(
        Pin(
            "classifiers",
            ("classifiers",),
            "corpusmill.extensions.classifiers:pin_classifiers",
            "corpusmill.extensions.classifiers:check_classifiers",
        ),
    ),
    wanted=own_models,
    uses_gpus=True,
)
