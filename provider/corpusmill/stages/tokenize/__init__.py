from corpusmill.runtime.declaration import Pin, Stage

STAGE = Stage(
    "tokenize",
    "Write token files.",
    f"{__name__}.run",
    reads=("kept", "shards"),
    adds=("tokens",),
    settings=("tokenize.tokenizer",),
    pins=(
        Pin("chat_template", ("tokenize.chat_template",), f"{__name__}.chat_template:pin"),
        Pin(
            "tokenizer", ("tokenize.tokenizer", "tokenize.bos_token", "tokenize.eos_token"), f"{__name__}.tokenizer:pin"
        ),
    ),
    wanted=lambda recipe: recipe.tokenize,
)
