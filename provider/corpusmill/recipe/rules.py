"""The quality rule sets: bounds on signals, each with the reason that a dropped document is given.

Gopher: Rae et al. 2021, appendix A. C4: Raffel et al. 2020, section 2.2. FineWeb: Penedo et al. 2024.
Code: The Stack v2 (Lozhkov et al. 2024) and OpenCoder (Huang et al. 2024).
The published sets for prose keep datatrove's order and reason codes, so that its users can compare counts.
"""

from dataclasses import dataclass
from typing import Any, Literal

from corpusmill.recipe.languages import UNDETERMINED
from corpusmill.recipe.signals import REPEATED_GRAMS, TOP_GRAMS

Side = Literal["min", "max"]
RuleSet = Literal["junk", "gopher_repetition", "gopher", "c4", "fineweb", "fineweb2", "code", "chat"]


@dataclass(frozen=True)
class Rule:
    """Drops a document whose signal is strictly beyond the limit. A null signal passes."""

    reason: str
    signal: str
    side: Side
    limit: float
    english_only: bool = False

    def holds_for(self, language: str, ascii_letter_fraction: Any = 1) -> Any:
        """A text of unknown language is held to English rules only if it is written as English is. Takes arrays too."""
        if not self.english_only or language == "en":
            return True
        return language == UNDETERMINED and ascii_letter_fraction > 0.99


def gram_rules(top: tuple[float, ...], repeated: tuple[float, ...]) -> tuple[Rule, ...]:
    return (
        *(Rule(f"top_{n}_gram", f"top_{n}_gram_fraction", "max", at) for n, at in zip(TOP_GRAMS, top, strict=True)),
        *(
            Rule(f"duplicated_{n}_n_grams", f"repeated_{n}_gram_fraction", "max", at)
            for n, at in zip(REPEATED_GRAMS, repeated, strict=True)
        ),
    )


# Only what is junk in every language and genre. Manuals repeat themselves and are full of symbols, and they pass.
_JUNK = (
    Rule("garbled", "garbled_fraction", "max", 0.05),
    Rule("too_short", "word_count", "min", 10),
    Rule("too_few_letters", "letter_fraction", "min", 0.4),
    Rule("repeated_lines", "repeated_line_char_fraction", "max", 0.6),
    Rule("repeated_phrases", "repeated_10_gram_fraction", "max", 0.6),
    Rule("keyword_stuffing", "keyword_fraction", "max", 0.38),
)

_GOPHER_REPETITION = (
    Rule("dup_para_frac", "repeated_paragraph_fraction", "max", 0.3),
    Rule("dup_para_char_frac", "repeated_paragraph_char_fraction", "max", 0.2),
    Rule("dup_line_frac", "repeated_line_fraction", "max", 0.3),
    Rule("dup_line_char_frac", "repeated_line_char_fraction", "max", 0.2),
    *gram_rules((0.2, 0.18, 0.16), (0.15, 0.14, 0.13, 0.12, 0.11, 0.1)),
)

_GOPHER = (
    Rule("gopher_short_doc", "word_count", "min", 50),
    Rule("gopher_long_doc", "word_count", "max", 100_000),
    Rule("gopher_below_avg_threshold", "mean_word_length", "min", 3, english_only=True),
    Rule("gopher_above_avg_threshold", "mean_word_length", "max", 10, english_only=True),
    Rule("gopher_too_many_hashes", "hash_ratio", "max", 0.1),
    Rule("gopher_too_many_ellipsis", "ellipsis_ratio", "max", 0.1),
    Rule("gopher_too_many_bullets", "bullet_line_fraction", "max", 0.9),
    Rule("gopher_too_many_end_ellipsis", "ellipsis_line_fraction", "max", 0.3),
    Rule("gopher_below_alpha_threshold", "letter_word_fraction", "min", 0.8),
    Rule("gopher_enough_stop_words", "stop_word_count", "min", 2, english_only=True),
)

_C4 = (
    Rule("lorem_ipsum", "lorem_ipsum_line_count", "max", 0),
    Rule("curly_bracket", "curly_bracket_line_count", "max", 0),
    Rule("too_few_sentences", "sentence_count", "min", 5),
)

_FINEWEB = (
    Rule("line_punct_ratio", "punctuated_line_fraction", "min", 0.12),
    Rule("short_line_ratio", "short_line_fraction", "max", 0.67),
    Rule("char_dup_ratio", "duplicate_line_char_fraction", "max", 0.01),
    Rule("list_ratio", "newline_ratio", "max", 0.3),
)

_CODE = (
    Rule("garbled", "garbled_fraction", "max", 0.01),
    Rule("code_generated", "code_generated_mark_count", "max", 0),
    Rule("code_encoded", "code_encoded_fraction", "max", 0.5),
    Rule("code_encoded", "code_longest_encoded_length", "max", 1024),
    Rule("code_encoded", "code_hex_fraction", "max", 0.4),
    Rule("code_minified", "code_max_line_length", "max", 1000),
    Rule("code_minified", "code_mean_line_length", "max", 100),
    Rule("code_too_long", "code_line_count", "max", 100_000),
    Rule("code_data_file", "code_data_line_count", "max", 512),
    Rule("too_few_letters", "letter_fraction", "min", 0.25),
)
_CHAT = (
    Rule("chat_empty_turn", "chat_empty_turn_count", "max", 0),
    Rule("chat_no_answer", "chat_answer_count", "min", 1),
    Rule("chat_misplaced_turn", "chat_misplaced_turn_count", "max", 0),
    Rule("garbled", "garbled_fraction", "max", 0.05),
)
RULE_SETS: dict[str, tuple[Rule, ...]] = {
    "junk": _JUNK,
    "gopher_repetition": _GOPHER_REPETITION,
    "gopher": _GOPHER,
    "c4": _C4,
    "fineweb": _FINEWEB,
    "code": _CODE,
    "chat": _CHAT,
}
