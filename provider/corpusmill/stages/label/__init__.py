from corpusmill.recipe.filtering import RULE_SETTINGS
from corpusmill.recipe.llm import llms
from corpusmill.runtime.declaration import Pin, Scope, Stage

STAGE = Stage(
    "label",
    "Have a language model label the documents that the rules keep.",
    f"{__name__}.run",
    # Not mapped, because the sample and the limit on open requests hold for the whole run.
    Scope.SHUFFLE,
    reads=("shards", "signals"),
    adds=("signals", "labelled"),
    per_shard=("signals",),
    settings=("classifiers", *RULE_SETTINGS),
    pins=(Pin("llms", ("classifiers",), f"{__name__}.served_model:pin"),),
    wanted=llms,
)
