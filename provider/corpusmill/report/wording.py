"""Numbers and reasons, as the report's page and `explain` put them."""

import re
from collections.abc import Mapping
from typing import Any

CURES = {
    "backslash_escape": 'CSV writes a quote in a value as "", not as \\". In Spark, set the option escape to a quote.',
    "after_the_end": "A JSON file continues after its array, or has an extra closing bracket. Use JSON Lines.",
    "truncated_file": "A file that seems truncated may also have a wrong quote, bracket or length at that place.",
    "invalid_encoding": "An HTML file is not in the charset that it declares.",
    "invalid_utf8": "Text has to be saved as UTF-8.",
    "scanned_pdf": "A scanned PDF needs OCR first. To go on without such files, raise max_error_rate.",
    "encrypted_pdf": "An encrypted PDF needs its password removed.",
    "broken_docx": "A .docx file is damaged, or is in Word's old format.",
    "media_not_found": "A path is looked for beside the file that holds its record, and then in the input's folder.",
    "media_outside_input": "A picture or clip is read only from under the input's folder, and never from a URL.",
    "image_too_large": "The limit is dedup.images.max_pixels.",
    "video_too_large": "The limit is dedup.videos.max_pixels.",
    "video_too_long": "The limit is dedup.videos.max_seconds.",
    "wrong_format": "A .txt or .html file is binary, such as an archive or a PDF, or is compressed without a suffix.",
}


def beyond(side: str) -> str:
    return "below" if side == "min" else "above"


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{int(value):,}" if value % 1 == 0 else f"{value:,.1f}" if abs(value) >= 1000 else f"{value:.4g}"


def short_number(value: float) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{letter}"
    return f"{value:g}"


def percent(part: float, whole: float) -> str:
    share = part / whole if whole else 0
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def meaning(reason: str, signals: list[Mapping[str, Any]], meanings: Mapping[str, str]) -> str:
    limits = []
    for signal in signals:
        if own := [bound for bound in signal["bounds"] if bound["reason"] == reason]:
            limit = number(own[0]["limit"]) if len(own) == 1 else "its language's limit"
            limits.append(f"{signal['signal']} {beyond(own[0]['side'])} {limit}")
    return " or ".join(dict.fromkeys(limits)) or general_meaning(reason, meanings)


def general_meaning(reason: str, meanings: Mapping[str, str]) -> str:
    """Without the limits of any rule."""
    if reason.startswith("where_"):
        return f"its field {reason.removeprefix('where_')} does not meet the condition in `where`"
    if ranked := re.fullmatch(r"(.+)_not_in_(top|bottom)", reason):
        return f"{ranked[1]} is outside the {ranked[2]} share"
    return meanings.get(reason, "")
