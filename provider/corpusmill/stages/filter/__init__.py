from corpusmill.recipe.filtering import RULE_SETTINGS
from corpusmill.runtime.declaration import Stage

STAGE = Stage(
    "filter",
    "Drop and redact.",
    f"{__name__}.run",
    reads=("shards", "signals", "cutoffs"),
    adds=("kept", "drops"),
    settings=(
        *RULE_SETTINGS,
        "boilerplate",
        "dedup.substring",
        "pii.entities",
        "perplexity",
        "containers",
        "classifiers",
    ),
    reasons={"empty": "no text, or none left after the cuts"},
)
