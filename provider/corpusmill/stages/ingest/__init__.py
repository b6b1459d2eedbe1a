from corpusmill.runtime.declaration import Pin, Stage

_MEDIA_SETTINGS = (
    *("dedup.images.field", "dedup.images.max_pixels"),
    *("dedup.videos.field", "dedup.videos.max_pixels", "dedup.videos.max_seconds"),
)

STAGE = Stage(
    "ingest",
    "Read the input into shards.",
    f"{__name__}.run",
    reads=("input_groups", "overview"),
    adds=("documents", "drops"),
    settings=("max_error_rate", "limit", "where"),
    pins=(
        Pin("block", ("block",), f"{__name__}.blocking:pin_block", f"{__name__}.blocking:check_block"),
        Pin("media", _MEDIA_SETTINGS, f"{__name__}.media:pin_media"),
        Pin("repair", ("repair",), f"{__name__}.prepare:pin_repair"),
        Pin(
            "user_stages",
            ("stages",),
            "corpusmill.extensions.user_stages:pin_stages",
            "corpusmill.extensions.user_stages:check_pinned_stages",
        ),
    ),
    check=f"{__name__}.checks:check",
    reasons={
        "blocked_domain": "its domain is on a block list",
        "blocked_url": "its URL is on a block list",
        "http_status": "a crawl's response that was no success",
        "not_text": "a crawl's record or a repository's file that holds no text",
        "code_too_large": "a code file of over 16 MiB",
        "code_not_utf8": "a code file in another charset than UTF-8",
        "chat_malformed": "not a list of turns that each have a role and a text",
        "chat_not_text": "a turn holds an image or another part that is not text",
        "chat_tool_calls": "a turn calls a tool",
        "revisit": "a crawl's note that a page had not changed",
    },
)
