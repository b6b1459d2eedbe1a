"""For each kind of number, the digit groups at which one may begin.

A sieve decides nothing: it lets through all that its judge would take, and a test holds it to that. It is there because
a judge costs a hundred times as much, and in a table every number is a candidate.
"""

import re

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.pii import identifiers, phone_words
from corpusmill.text.pii.candidate import CONTEXT_BYTES
from corpusmill.text.pii.digit_groups import DigitGroups, among

# Of the longest phone number or card, in typeset characters.
_WINDOW_BYTES = 160


def _loosened(pattern: str) -> str:
    """For RE2, which cannot look around, and whose words are ASCII only."""
    return re.sub(r"\(\?i\)|\(\?<?!.*?\)|\\b", "", pattern).replace(r"\w", r"[\pL\pN_]")


_PHONE_WORDS = _loosened(
    "|".join([phone_words.TELEPHONES, phone_words.VERBS, phone_words.NOUNS, phone_words.PHRASES, phone_words.LABELS])
    + f"|{phone_words.LABELS_AFTER}|(?:{phone_words.PLACES}|no\\.?|number):"
)


def _have_lengths(groups: DigitGroups, links: bytes, *lengths: int) -> Array:
    """Whether a group and those after it have these lengths, and are joined by one of the links."""
    fitting, joined = groups.lengths == lengths[0], groups.joined_by(links)
    for step, length in enumerate(lengths[1:], 1):
        fitting &= groups.later(groups.later(joined, -1) & (groups.lengths == length), step)
    return np.asarray(fitting)


def _passes_luhn(digits: Array, counts: Array) -> Array:
    from_the_right = counts[:, None] - 1 - np.arange(digits.shape[1])
    doubled = np.where(from_the_right % 2, 2 * digits - 9 * (digits > 4), digits)
    return np.asarray((doubled * (from_the_right >= 0)).sum(axis=1) % 10 == 0)


def _is_in_a_row_of_fours(groups: DigitGroups) -> Array:
    """Whether four groups from this one on have two more columns beside them."""
    column = (groups.lengths == 4) & groups.is_word & (groups.ends - groups.starts == 4)
    spaced = (groups.gaps == 1) & (groups.raw_after == ord(" "))
    left, right = column & spaced, column & groups.later(spaced, -1)
    to_the_left = groups.later(left, -1) * (1 + groups.later(left, -2))
    to_the_right = groups.later(right, 4) * (1 + groups.later(right, 5))
    return np.asarray(spaced & _have_lengths(groups, b" -", 4, 4, 4, 4) & (to_the_left + to_the_right >= 2))


def cards(groups: DigitGroups) -> Array:
    in_threes = _have_lengths(groups, b" -", 4, 6)
    shaped = groups.stands_alone & (groups.linked_digits >= 12)
    shaped &= (groups.lengths >= 12) | in_threes | _have_lengths(groups, b" -", 4, 4, 4, 4)
    if not shaped.any():
        return np.asarray(shaped)
    counts = np.where(
        in_threes, 10 + groups.later(groups.lengths, 2), np.where(groups.lengths == 4, 16, groups.lengths)
    )
    issued = shaped & among(bytes(range(2, 7)))[groups.digit(0)] & (counts >= 14) & (counts <= 16)
    rows = np.flatnonzero(issued := issued & ~_is_in_a_row_of_fours(groups))
    issued[rows] = _passes_luhn(groups.digits_from(rows, 16), counts[rows])
    cued = groups.near(_loosened(identifiers.CARD_CUE.pattern), _WINDOW_BYTES, CONTEXT_BYTES)
    return np.asarray(issued | (shaped & cued))


def social_security_numbers(groups: DigitGroups) -> Array:
    shaped = groups.stands_alone & ((groups.lengths == 9) | _have_lengths(groups, b" -", 3, 2, 4))
    if not shaped.any():
        return np.asarray(shaped)
    cued = groups.near(_loosened(identifiers.SSN_CUE.pattern), after=CONTEXT_BYTES)
    dashed = groups.joined_by(b"-") & (groups.raw_after == ord("-"))
    in_a_longer_code = groups.later(dashed, -1) & (groups.later(groups.ends - groups.starts == groups.lengths, -1))
    return np.asarray(shaped & (cued | (_have_lengths(groups, b"-", 3, 2, 4) & ~in_a_longer_code)))


def ip_addresses(groups: DigitGroups) -> Array:
    # An IPv6 address is either shortened, or has eight parts.
    may_be_v6 = (groups.lengths <= 4) & among(b"\2\3")[groups.digit(0)]
    may_be_v6 &= groups.near(r"::|(?::[0-9a-f]{1,4}){7}", before=40)
    dotted = groups.joined_by(b".")
    quad = dotted & groups.later(dotted) & groups.later(dotted, 2)
    if not quad.any():
        return np.asarray(may_be_v6)
    values = groups.digit(0)
    for index in (1, 2):
        values = np.where(groups.lengths > index, 10 * values + groups.digit(index), values)
    values = np.where((groups.lengths > 3) | ((groups.lengths > 1) & (groups.digit(0) == 0)), 256, values)
    first, second, third, fourth = values, *(groups.later(values, step) for step in (1, 2, 3))
    ascii_dot = dotted & groups.later(groups.ends - groups.starts == groups.lengths)
    quad &= ~groups.later(dotted, -1) & ~groups.later(ascii_dot, 3)
    quad &= np.maximum.reduce([first, second, third, fourth]) <= 255
    quad &= (first < 224) & ~among(bytes([0, 10, 127]))[first % 256] & ~((first == 192) & (second == 168))
    quad &= ~((first == 172) & (second >= 16) & (second < 32))
    sections = np.maximum(second, third)
    numbering = (np.maximum(first, sections) <= 32) | ((first <= 99) & (np.maximum(sections, fourth) <= 32))
    if (quad & numbering).any():
        quad &= ~numbering | groups.near(_loosened(identifiers.NETWORK_WORDS) + "|://|@", after=CONTEXT_BYTES)
    return np.asarray(may_be_v6 | quad)


def _is_date(groups: DigitGroups) -> Array:
    """Day, month and year, in either order of the first two."""
    century = 10 * groups.digit(0) + groups.digit(1)
    is_year = (groups.lengths == 4) & ((century == 19) | (century == 20))
    is_day = (groups.lengths == 1) | ((groups.lengths == 2) & (groups.digit(0) <= 3))
    leads = is_day & groups.joined_by(b"./-")
    return np.asarray(
        leads & groups.later(leads) & (groups.after == groups.later(groups.after)) & groups.later(is_year, 2)
    )


def _may_be_national(groups: DigitGroups) -> Array:
    lengths, following = groups.lengths, groups.later(groups.lengths)
    with_zero = ((groups.digit(0) == 0) & (groups.digit(1) > 0)) | (groups.before == ord("("))
    with_zero &= (lengths >= 2) & (lengths <= 5) & (following >= 2) & (following <= 8)
    with_zero &= (lengths + following >= 9) | (groups.later(lengths, 2) >= 2)
    with_eight = (groups.digit(0) == 8) & (lengths == 1) & (following == 3)
    with_eight &= (groups.later(groups.before) == ord("(")) | groups.later(_have_lengths(groups, b"-", 3, 2, 2), 2)
    # A judge takes at most two groups off the end of a window, and a national number has at most five.
    spaced = groups.joined_by(b" ")
    in_a_long_row = np.logical_and.reduce([spaced, *(groups.later(spaced, step) for step in range(1, 7))])
    in_a_long_row &= lengths + sum(groups.later(lengths, step) for step in range(1, 7)) <= 16
    shaped = (with_zero | with_eight) & groups.is_linked & (groups.linked_digits >= 9)
    return np.asarray(shaped & ~in_a_long_row & ~_is_date(groups))


def _may_be_north_american(groups: DigitGroups) -> Array:
    """The area code may have a 1 or a 001 before it."""
    lengths, first = groups.lengths, groups.digit(0)
    area = ((lengths == 3) & (first >= 2)) | ((lengths == 4) & (first == 1)) | ((lengths == 6) & (first == 0))
    area &= among(b".-)")[groups.after] & groups.is_linked
    area &= groups.later(_have_lengths(groups, b" .-", 3, 4))
    return np.asarray(area | (groups.later(area) & groups.is_linked & (groups.lengths <= 3)))


def phone_numbers(groups: DigitGroups) -> Array:
    after_a_dash = groups.later(groups.joined_by(b"-") & (groups.raw_after == ord("-")), -1)
    possible = groups.stands_alone & ~after_a_dash & (groups.linked_digits >= 7)
    if not possible.any():
        return np.asarray(possible)
    is_decimal = (
        groups.joined_by(b".")
        & ~groups.later(groups.is_linked)
        & (groups.digit(0) > 0)
        & (groups.later(groups.lengths) != 7)
    )
    shaped = (groups.before == ord("+")) | _may_be_north_american(groups) | _may_be_national(groups)
    shaped |= (groups.linked_digits >= 8) & groups.may_follow_a_word
    cued = groups.near(_PHONE_WORDS, _WINDOW_BYTES, CONTEXT_BYTES + 2)
    return np.asarray(possible & ~is_decimal & (shaped | cued))
