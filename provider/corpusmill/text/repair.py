"""Mojibake and stray control characters, mended by ftfy."""

import ftfy
import pyarrow as pa
import pyarrow.compute as pc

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


def repair_texts(texts: pa.Array) -> pa.Array:
    may_need_it = pc.match_substring_regex(texts, r"[^\t\n\r -~]")
    mended = [ftfy.fix_text(text, _CONFIG) for text in texts.filter(may_need_it).to_pylist()]
    return pc.replace_with_mask(texts, may_need_it, pa.array(mended, texts.type))
