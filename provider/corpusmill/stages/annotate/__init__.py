from corpusmill.runtime.declaration import Pin, Stage

_SECTIONS = ("quality", "pii", "toxicity", "perplexity", "decontaminate", "stages", "containers")

STAGE = Stage(
    "annotate",
    "Measure quality, PII, toxicity and the recipe's own signals.",
    f"{__name__}.run",
    reads=("shards",),
    adds=("signals",),
    settings=(*_SECTIONS, "language.model"),
    pins=(
        Pin("pii", ("pii.names",), f"{__name__}.annotators:pin_pii", f"{__name__}.annotators:check_pii"),
        Pin(
            "toxicity",
            ("toxicity.model",),
            f"{__name__}.annotators:pin_toxicity",
            f"{__name__}.annotators:check_toxicity",
        ),
        Pin(
            "toxicity_transformer",
            ("toxicity.model", "toxicity.quantize", "toxicity.second_opinion.model"),
            f"{__name__}.toxicity:pin",
            f"{__name__}.toxicity:check",
        ),
        Pin(
            "perplexity",
            ("perplexity.model", "perplexity.sentencepiece"),
            f"{__name__}.perplexity:pin",
            f"{__name__}.perplexity:check",
        ),
        Pin("benchmarks", ("decontaminate",), f"{__name__}.benchmarks:pin_benchmarks"),
        Pin("containers", ("containers",), "corpusmill.extensions.containers:pin_containers"),
    ),
    wanted=lambda recipe: any(getattr(recipe, section) for section in _SECTIONS),
    uses_gpus=True,
    pods=lambda recipe: [name for name, container in recipe.containers.items() if container.image],
)
