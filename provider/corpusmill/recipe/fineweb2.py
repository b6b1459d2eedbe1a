"""FineWeb-2's rules, whose limits differ by language (Penedo et al. 2025, and the `configs` of its repository)."""

from dataclasses import dataclass, replace
from functools import cache

from corpusmill.recipe.rules import RULE_SETS, Rule, gram_rules


@dataclass(frozen=True)
class Limits:
    language_score: float
    repeated_lines: float
    punctuated_lines: float
    newline_ratio: float
    word_length: tuple[float, float]
    letter_words: float
    top_grams: tuple[float, ...]
    repeated_grams: tuple[float, ...]
    word_count: tuple[float, float] = (50, 100_000)


_PUBLISHED = {
    "ar": Limits(.711, .304, .143, .189, (2, 9), .787, (.197, .172, .146), (.165, .153, .142, .131, .12, .109)),
    "de": Limits(.821, .263, 0, .152, (0, 15), .774, (.169, .153, .137), (.141, .134, .126, .117, .108, .098)),
    "es": Limits(.84, .252, .182, .138, (3, 14), .825, (.156, .14, .125), (.145, .136, .127, .117, .108, .099)),
    "fr": Limits(.824, .264, .1, .185, (2, 11), .812, (.161, .149, .134), (.15, .141, .131, .121, .111, .1)),
    "hi": Limits(.692, .206, .091, .316, (2, 21), .837, (.208, .198, .161), (.135, .125, .116, .108, .099, .09)),
    "it": Limits(.817, .246, .025, .2, (3, 21), .807, (.198, .156, .133), (.144, .136, .127, .118, .109, .1)),
    "ja": Limits(.886, .328, .096, .13, (1, 6), .759, (.239, .196, .172), (.243, .225, .207, .19, .175, .159)),
    "ko": Limits(.842, .374, .062, .196, (1, 6), .791, (.282, .228, .185), (.201, .184, .168, .154, .14, .127)),
    "pt": Limits(.799, .287, .077, .186, (3, 13), .814, (.371, .191, .163), (.163, .153, .141, .13, .119, .108)),
    "ru": Limits(.9, .322, .231, .139, (3, 11), .713, (.184, .164, .146), (.168, .156, .145, .133, .121, .109)),
    "th": Limits(.9, .349, 0, .153, (2, 10), .9, (.221, .197, .162), (.185, .168, .152, .137, .124, .111)),
    "zh": Limits(.692, .287, .106, .178, (1, 5), .735, (.256, .201, .171), (.198, .182, .167, .154, .14, .127)),
}  # fmt: skip

# Our words for each of theirs, where the two counts differ by over 5%. They split Korean into morphemes.
_WORDS_PER_THEIRS = {"ko": 0.55, "th": 1.18, "zh": 0.89}
# Korean has fewer words beside the same punctuation. The others' limits drop 8% and 10% of clean articles.
_LETTER_WORDS = {"ko": 0.75, "es": 0.8, "hi": 0.8}


def _for_our_words(language: str, theirs: Limits) -> Limits:
    ratio = _WORDS_PER_THEIRS.get(language, 1)
    return replace(
        theirs,
        word_count=(round(theirs.word_count[0] * ratio), round(theirs.word_count[1] * ratio)),
        word_length=(round(theirs.word_length[0] / ratio, 1), round(theirs.word_length[1] / ratio, 1)),
        newline_ratio=round(theirs.newline_ratio / ratio, 3),
        letter_words=_LETTER_WORDS.get(language, theirs.letter_words),
    )


LIMITS = {language: _for_our_words(language, theirs) for language, theirs in _PUBLISHED.items()}
OTHERS = Limits(0.65, 0.35, 0, 0.3, (2, 21), 0.7, (0.28, 0.23, 0.19), (0.24, 0.22, 0.2, 0.19, 0.17, 0.16))
"""Near the mild end of the twelve, since nothing is known of the language."""


def limits_for(language: str) -> Limits:
    return LIMITS.get(language, OTHERS)


@cache
def fineweb2_rules(language: str) -> tuple[Rule, ...]:
    own = limits_for(language)
    moved = {
        "gopher_short_doc": own.word_count[0],
        "gopher_long_doc": own.word_count[1],
        "gopher_below_avg_threshold": own.word_length[0],
        "gopher_above_avg_threshold": own.word_length[1],
        "gopher_below_alpha_threshold": own.letter_words,
    }
    return (
        Rule("dup_line_frac", "repeated_line_fraction", "max", own.repeated_lines),
        *gram_rules(own.top_grams, own.repeated_grams),
        Rule("line_punct_ratio", "punctuated_line_fraction", "min", own.punctuated_lines),
        Rule("char_dup_ratio", "duplicate_line_char_fraction", "max", 0.1),
        Rule("list_ratio", "newline_ratio", "max", own.newline_ratio),
        *(
            replace(rule, limit=moved[rule.reason], english_only=False) if rule.reason in moved else rule
            for rule in RULE_SETS["gopher"]
        ),
        Rule("gopher_enough_stop_words", "function_word_count", "min", 2),
    )
