"""Signals of source code, after The Stack v2 and OpenCoder: generated, minified and encoded files."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.recipe.signals import CODE_SIGNALS
from corpusmill.text.arrays import Array

PROSE_LANGUAGES = ("HTML", "JSON", "Markdown", "reStructuredText", "Roff", "Groff", "SMT", "TeX", "Text", "XML")
"""A line of these may be a whole paragraph."""
DATA_LANGUAGES = ("JSON", "YAML", "Text", "XML")
_HEAD = r"(?P<head>\A(?:[^\n]*\n){0,9}[^\n]*)"
_GENERATED = (
    r"(?i)auto-?generated|automatically generated|generated automatically|@generated|machine[- ]generated"
    r"|\bdo not (edit|modify)\b"
    r"|generated (by|from|with|using)\b.{0,200}\b(compiler|protoc|bison|swig|cython|\S+\.(py|sh|pl)\b)"
    r"|\b(this|the) (file|code|module) (is|was|has been) generated|(?m:^\W*(code |file )?generated (by|from|on)\b)"
)
_ENCODED = (
    r"[A-Za-z0-9+/=\n]{64,}",
    r"(?:\b(?:0x|\\x)?[0-9a-fA-F]{2}\b[,\s]*){8,}|(?:\\x[0-9a-fA-F]{2}){8,}",
    r"(?:\\u[0-9a-fA-F]{4}){8,}",
)
_HEX_NUMBER = r"\b0[xX][0-9a-fA-F]+\b"
_MARK = "\x00"


def _per_text(lists: pa.Array, lengths: Array) -> tuple[Array, Array]:
    """The sum and the largest of the lengths in each list."""
    rows, longest = np.asarray(pc.list_parent_indices(lists)), np.zeros(len(lists))
    np.maximum.at(longest, rows, lengths)
    return np.bincount(rows, lengths, len(lists)), longest


def _matches(texts: pa.Array, pattern: str) -> tuple[Array, Array]:
    """The length of all matches in each text, and of its longest."""
    pieces = pc.split_pattern(pc.replace_substring_regex(texts, pattern, rf"{_MARK}\0{_MARK}"), _MARK)
    lengths = np.asarray(pc.utf8_length(pieces.flatten()))
    firsts = np.asarray(pieces.offsets)[np.asarray(pc.list_parent_indices(pieces))]
    return _per_text(pieces, lengths * ((np.arange(len(lengths)) - firsts) % 2))


def measure_code(texts: pa.Array, languages: pa.Array) -> pa.Table:
    """`languages` are programming languages, or null. A signal that does not apply to a language is null."""

    def is_among(names: tuple[str, ...]) -> Array:
        return np.asarray(pc.is_in(pc.utf8_lower(languages), pa.array([name.lower() for name in names])))

    texts = pc.replace_substring(texts, _MARK, " ")
    lines = pc.split_pattern(pc.utf8_rtrim(texts, "\n"), "\n")
    line_counts, is_prose = np.asarray(pc.list_value_length(lines), np.int64), is_among(PROSE_LANGUAGES)
    in_lines, longest_line = _per_text(lines, np.asarray(pc.utf8_length(lines.flatten())))
    # Minified markup and data are one line, or nearly, and no paragraph is so long.
    is_exempt = is_prose & (longest_line < np.where(is_among(("HTML", "JSON", "XML")), 5000, 100_000))
    size = np.maximum(np.asarray(pc.utf8_length(texts)), 1)
    encoded, longest_encoded = zip(*(_matches(texts, pattern) for pattern in _ENCODED), strict=True)
    values = [
        line_counts,
        pa.array(in_lines / line_counts, mask=is_prose),
        pa.array(longest_line, mask=is_exempt),
        pc.count_substring_regex(
            pc.extract_regex(pc.utf8_slice_codeunits(texts, 0, 2000), _HEAD).field("head"), _GENERATED
        ).cast(pa.int64()),
        np.max(encoded, axis=0) / size,
        np.max(longest_encoded, axis=0),
        _matches(texts, _HEX_NUMBER)[0] / size,
        pa.array(line_counts, mask=~is_among(DATA_LANGUAGES)),
    ]
    return pa.table(values, names=CODE_SIGNALS)
