"""Mojibake and stray control characters, mended by ftfy."""

import re
from collections.abc import Callable
from functools import cache
from itertools import chain, islice

import ftfy
import pyarrow as pa
import pyarrow.compute as pc
from ftfy.badness import BADNESS_RE
from ftfy.chardata import CONTROL_CHARS

# Only what is damage. Curly quotes, wide letters, ligatures and a manual's `&amp;` are what their authors wrote.
_CONFIG = ftfy.TextFixerConfig(
    unescape_html=False,
    uncurl_quotes=False,
    fix_character_width=False,
    fix_latin_ligatures=False,
    fix_line_breaks=False,
    normalization=None,
    explain=False,
)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@cache
def _possible_damage() -> str:
    """Matches at least every line that ftfy would change. This is ftfy's own test for mojibake, in the syntax of RE2,
    which searches a hundred times as fast as Python does."""
    without_spaces = re.sub(r"(\[[^\]]*\])|#.*|\s", r"\1", BADNESS_RE.pattern)
    # RE2's own \s and \w know only ASCII, and ftfy may also begin anew in the middle of a very long line.
    wider = {r"\s": r"[\s\pZ\v\x1c-\x1f\x85]", r"\w": r"[\w[:^ascii:]]", "|^": "|"}
    mojibake = re.sub(r"\\[sw]|\|\^", lambda found: wider[found[0]], without_spaces)
    controls = "".join(rf"\x{{{code:x}}}" for code in CONTROL_CHARS)
    return f"{mojibake}|[{controls}]"


def _changed_where_damaged(texts: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    is_suspect = pc.match_substring_regex(texts, _possible_damage())
    if not pc.any(is_suspect).as_py():
        return texts
    return pc.replace_with_mask(texts, is_suspect, change(texts.filter(is_suspect)))


def _mended_lines(lines: pa.Array) -> pa.Array:
    return pa.array([ftfy.fix_text(line, _CONFIG) for line in lines.to_pylist()], lines.type)


def _mended_texts(texts: pa.Array) -> pa.Array:
    """ftfy treats each line by itself, together with its line break."""
    lines = [_LINE.findall(text) for text in texts.to_pylist()]
    mended = iter(_changed_where_damaged(pa.array(chain(*lines), texts.type), _mended_lines).to_pylist())
    return pa.array(["".join(islice(mended, len(own))) for own in lines], texts.type)


def repair_texts(texts: pa.Array) -> pa.Array:
    return _changed_where_damaged(texts, _mended_texts)
