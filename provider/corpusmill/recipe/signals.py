"""The signal columns: what stages measure, recipes bound and published documents carry."""

from collections.abc import Sequence

TOP_GRAMS = (2, 3, 4)
REPEATED_GRAMS = (5, 6, 7, 8, 9, 10)

# In the order in which the kernels of `corpusmill.text.quality` fill them in.
WORD_SIGNALS = (
    "word_count",
    "mean_word_length",
    "hash_ratio",
    "ellipsis_ratio",
    "letter_word_fraction",
    "stop_word_count",
    "bullet_line_fraction",
    "ellipsis_line_fraction",
    "letter_fraction",
    "ascii_letter_fraction",
    "garbled_fraction",
)
REPETITION_SIGNALS = (
    "repeated_paragraph_fraction",
    "repeated_paragraph_char_fraction",
    "repeated_line_fraction",
    "repeated_line_char_fraction",
    *(f"top_{n}_gram_fraction" for n in TOP_GRAMS),
    *(f"repeated_{n}_gram_fraction" for n in REPEATED_GRAMS),
)
C4_SIGNALS = ("lorem_ipsum_line_count", "curly_bracket_line_count", "sentence_count")
LINE_SIGNALS = ("punctuated_line_fraction", "short_line_fraction", "duplicate_line_char_fraction", "newline_ratio")
KEYWORD_SIGNAL = "keyword_fraction"
CODE_SIGNALS = (
    "code_line_count",
    "code_mean_line_length",
    "code_max_line_length",
    "code_generated_mark_count",
    "code_encoded_fraction",
    "code_longest_encoded_length",
    "code_hex_fraction",
    "code_data_line_count",
)
CHAT_SIGNALS = ("chat_turn_count", "chat_answer_count", "chat_empty_turn_count", "chat_misplaced_turn_count")
SIGNALS_OF_RULE_SET = {"code": CODE_SIGNALS, "chat": CHAT_SIGNALS}
"""These are measured only where `quality.rules` names the set."""
QUALITY_SIGNALS = (*WORD_SIGNALS, *REPETITION_SIGNALS, *C4_SIGNALS, *LINE_SIGNALS)

PII_ENTITIES = ("EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN", "IP_ADDRESS")
"""Those that patterns find by default."""
PII_ON_REQUEST = ("SECRET", "NATIONAL_ID")
"""These have a column only in the output of a recipe that names them."""
PII_PATTERNS = (*PII_ENTITIES, *PII_ON_REQUEST)
PERSON = "PERSON"
PII_KINDS = (*PII_ENTITIES, PERSON, *PII_ON_REQUEST)


def pii_kinds(entities: Sequence[str]) -> list[str]:
    """Those that get a column when `entities` are searched for."""
    return [kind for kind in PII_KINDS if kind in entities or kind not in PII_ON_REQUEST]


def is_count(signal: str) -> bool:
    return signal.endswith("_count")


def pii_signal(entity: str) -> str:
    return f"pii_{entity.lower()}_count"


SIGNALS_BY_SECTION = {
    "dedup": ("duplicate_count",),
    "language": ("language_score",),
    "quality": (*QUALITY_SIGNALS, "function_word_count", KEYWORD_SIGNAL),
    "pii": ("pii_count", *map(pii_signal, pii_kinds(()))),
    "toxicity": ("toxicity_score", "toxic_fraction"),
}
SECTION_OF_SIGNAL = {signal: section for section, signals in SIGNALS_BY_SECTION.items() for signal in signals}
