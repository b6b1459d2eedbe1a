"""Which blocks are kept. The model judges them one by one, and these rules keep a text from getting holes."""

import re
from typing import NamedTuple

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.kernels import kernel
from corpusmill.text.web import blocks as b
from corpusmill.text.web import vocabulary as v
from corpusmill.text.web import wording as w
from corpusmill.text.web.columns import Outline
from corpusmill.text.web.features import Features
from corpusmill.text.web.tables import Tables
from corpusmill.text.web.trees import nearest_marked

_THRESHOLD = 0.45
_THRESHOLD_FURTHER_OFF = 0.12
_THRESHOLD_IN_GOOD_COMPANY = 0.25
_THRESHOLD_OF_A_CONTINUATION = 0.03
_LEAST_SHARE_OF_A_TABLE = 0.35
_APART = v.NAVIGATION | v.ASIDE | v.FOOTER | v.FORM | v.FIGURE | v.HIDDEN | v.CONTROL
_MOST_BLOCKS_IN_A_GAP = 40
_SUSPECT_NAME, _SUSPECT_NAME_OF_A_SECTION = -0.15, -0.7
_MOST_CLASSES_OF_A_PLAIN_PAGE = 2
_LONGEST_NOTICE = 200
_DOLLAR = ord("$")
_NOTICE = re.compile(
    r"(?i)\W*(?:advertisement|advert|ad|sponsored|anzeige|werbung|publicité|publicidade?|pubblicità|reklama|реклама|广告"
    r"|(?:article|story) continues (?:below|after)[\w ]{0,30})\W*\Z"
)
_POINTER = re.compile(
    r"(?i)\W*(?:read (?:more|also|next)|also read|related(?: \w+)?|see also"
    r"|you m\w+ also like|mehr zum thema|lesen sie auch"
    r"|auch interessant|(?:à )?lire aussi|lea también|leia também|leggi anche|czytaj (?:też|także)|читайте также) ?[:|]"
)


class _Traits(NamedTuple):
    """Of each block."""

    chances: Array
    flags: Array
    endings: Array
    words: Array
    is_unlinked: Array
    is_sentence: Array
    is_structure: Array
    enclosures: Array
    """The innermost element around it that a tag or a class sets apart."""


@kernel
def _is_ill_named(elements: Array, name_scores: Array) -> Array:
    """An id alone may be a heading's anchor, such as "navigation" in a text on sailing."""
    found = np.empty(len(elements), np.bool_)
    for element in range(len(elements)):
        is_section = elements[element, b.KIND] == v.SECTION
        found[element] = name_scores[element] < (_SUSPECT_NAME_OF_A_SECTION if is_section else _SUSPECT_NAME)
    return found


@kernel
def _traits(
    page: Outline, markup: tuple[Array, Array, Array], counts: Array, table_of: Array, chances: Array, ill_named: Array
) -> _Traits:
    (elements, blocks, text), size = markup, len(chances)
    is_apart = np.empty(len(elements), np.bool_)
    for element in range(len(elements)):
        own, outer = elements[element, b.FLAGS], elements[page.parents[element], b.FLAGS]
        is_suspect = ill_named[element] and own & (v.HAS_CLASS | v.PREFORMATTED) == v.HAS_CLASS
        is_apart[element] = is_suspect or own & ~outer & _APART != 0
    around = nearest_marked(page.parents, is_apart)
    flags, enclosures = np.empty(size, np.int32), np.empty(size, np.int32)
    unlinked, sentence, structure = np.empty(size, np.bool_), np.empty(size, np.bool_), np.empty(size, np.bool_)
    for at in range(size):
        flags[at], enclosures[at] = elements[page.owners[at], b.FLAGS], around[page.owners[at]]
        unlinked[at] = page.linked[at] < 0.5
        sentence[at] = page.kinds[at] == v.PARAGRAPH and counts[at, w.ENDING] == w.FULL_STOP and unlinked[at]
        is_formula = text[blocks[at, b.START]] == _DOLLAR and text[blocks[at, b.END] - 1] == _DOLLAR
        structure[at] = flags[at] & (v.PREFORMATTED | v.LIST | v.QUOTE) != 0 or table_of[at] > 0 or is_formula
    return _Traits(chances, flags, counts[:, w.ENDING], counts[:, w.WORDS], unlinked, sentence, structure, enclosures)


@kernel
def _likely(page: Outline, traits: _Traits, elements: Array, ill_named: Array) -> Array:
    """The model knows sites' templates. A page that was written by hand, or converted, has none."""
    classes, highest, has_any = 0, 0.0, False
    for element in range(len(elements)):
        classes += elements[element, b.FLAGS] & v.HAS_CLASS != 0
    ill_named_around = nearest_marked(page.parents, ill_named)
    kept, is_usual = np.empty(len(page.owners), np.bool_), np.empty(len(page.owners), np.bool_)
    for at in range(len(kept)):
        # Some sites wrap each whole page in a form.
        is_usual[at] = traits.flags[at] & _APART & ~v.FORM == 0 and traits.is_unlinked[at]
        is_plain = classes <= _MOST_CLASSES_OF_A_PLAIN_PAGE and ill_named_around[page.owners[at]] == 0
        is_in_the_head = traits.flags[at] & (v.HEADER | v.ARTICLE) == v.HEADER
        kept[at] = traits.chances[at] > _THRESHOLD or (is_usual[at] and is_plain and not is_in_the_head)
        highest, has_any = max(highest, traits.chances[at]), has_any or kept[at]
    if not has_any:
        for at in range(len(kept)):
            kept[at] = is_usual[at] and traits.chances[at] > highest / 2
    return kept


@kernel
def _add_those_in_good_company(page: Outline, traits: _Traits, kept: Array) -> None:
    """Doubtful sentences that are set just as kept ones are, headlines, and doubtful text under a kept heading."""
    is_kept_style, is_headed = np.zeros(len(kept), np.bool_), False
    for at in range(len(kept)):
        is_kept_style[page.styles[at]] |= kept[at]
    for at in range(len(kept)):
        is_headed = kept[at] if page.is_heading[at] else is_headed
        is_alike = traits.is_sentence[at] and is_kept_style[page.styles[at]]
        is_text = page.kinds[at] == v.H1 or (is_headed and (traits.is_sentence[at] or traits.is_structure[at]))
        if traits.chances[at] > _THRESHOLD_IN_GOOD_COMPANY and (is_alike or (is_text and traits.is_unlinked[at])):
            kept[at] = True


@kernel
def _add_continuations(page: Outline, traits: _Traits, elements: Array, kept: Array) -> None:
    """What follows kept text without a break. The further it is from that text, the likelier it has to be."""
    holds_kept, before = np.zeros(len(elements), np.bool_), -1
    for at in range(len(kept)):
        holds_kept[page.owners[at]] |= kept[at]
    for element in range(len(elements) - 1, 0, -1):
        holds_kept[page.parents[element]] |= holds_kept[element]
    shared = nearest_marked(page.parents, holds_kept)
    for at in range(len(kept)):
        if kept[at]:
            before = at
        elif before >= 0:
            chance, is_joined = traits.chances[at], traits.enclosures[at] == traits.enclosures[before]
            is_beside = shared[page.owners[at]] >= page.parents[elements[page.owners[before], b.HOLDER]]
            is_text = traits.is_sentence[at] or traits.is_structure[at] or page.is_heading[at]
            is_text |= is_beside and page.kinds[at] == v.PARAGRAPH and chance > _THRESHOLD_IN_GOOD_COMPANY
            least = _THRESHOLD_OF_A_CONTINUATION if is_beside else _THRESHOLD_FURTHER_OFF
            is_likely = chance > least if is_joined else is_beside and chance > _THRESHOLD_IN_GOOD_COMPANY
            kept[at] = is_text and traits.is_unlinked[at] and is_likely
            before = before if kept[at] else -1


@kernel
def _fill_gaps(page: Outline, traits: _Traits, kept: Array) -> None:
    """With the blocks between two kept ones that no tag or class sets apart from those."""
    before = -1
    for after in range(len(kept)):
        if not kept[after]:
            continue
        enclosure = traits.enclosures[after]
        if before >= 0 and after - before <= _MOST_BLOCKS_IN_A_GAP and traits.enclosures[before] == enclosure:
            for at in range(before + 1, after):
                is_text = traits.is_structure[at] or page.is_heading[at] or page.kinds[at] == v.PARAGRAPH
                is_text |= traits.endings[at] == w.COLON or traits.words[at] >= 4
                fits = (is_text and traits.is_unlinked[at]) or traits.endings[at] == w.FULL_STOP
                kept[at] = fits and traits.enclosures[at] == enclosure
        before = after


@kernel
def _with_notices(
    page: Outline, markup: tuple[Array, Array, Array], counts: Array, table_of: Array, chances: Array, names: Array
) -> tuple[Array, Array, Array, Array]:
    """The blocks that are kept so far, those of them that may be notices or pointers, and the enclosures."""
    elements = markup[0]
    ill_named = _is_ill_named(elements, names)
    traits = _traits(page, markup, counts, table_of, chances, ill_named)
    kept = _likely(page, traits, elements, ill_named)
    _add_those_in_good_company(page, traits, kept)
    _add_continuations(page, traits, elements, kept)
    _fill_gaps(page, traits, kept)
    may_be_notice, may_point = np.empty(len(kept), np.bool_), np.empty(len(kept), np.bool_)
    for at in range(len(kept)):
        may_point[at] = not traits.is_unlinked[at] or traits.endings[at] == w.COLON
        is_brief = kept[at] and page.lengths[at] < _LONGEST_NOTICE and not traits.is_structure[at]
        may_be_notice[at] = is_brief and (may_point[at] or traits.words[at] <= 6 or traits.flags[at] & v.NOSCRIPT != 0)
    return kept, may_be_notice, may_point, traits.enclosures


@kernel
def _add_those_introduced(page: Outline, elements: Array, counts: Array, enclosures: Array, kept: Array) -> None:
    """The list, table or code after a kept block that ends in a colon, even if it is all links."""
    is_whole, is_introduced = np.empty(len(elements), np.bool_), np.zeros(len(elements), np.bool_)
    for element in range(len(elements)):
        is_whole[element] = elements[element, b.KIND] in (v.BULLETS, v.NUMBERS, v.WHOLE_TABLE, v.PRE)
    wholes = nearest_marked(page.parents, is_whole)
    for at in range(len(kept) - 1):
        introduces = kept[at] and page.linked[at] < 0.5 and counts[at, w.ENDING] == w.COLON
        whole = wholes[page.owners[at + 1]]
        is_introduced[whole] |= introduces and whole > wholes[page.owners[at]] and enclosures[at + 1] == enclosures[at]
    for at in range(len(kept)):
        kept[at] |= is_introduced[wholes[page.owners[at]]]


@kernel
def _complete(page: Outline, elements: Array, counts: Array, table_of: Array, enclosures: Array, kept: Array) -> None:
    """A table with holes would put values under the wrong headings, so it is kept or dropped whole."""
    _add_those_introduced(page, elements, counts, enclosures, kept)
    lengths, last_text = np.zeros((len(elements), 2), np.float64), len(kept)
    for at in range(len(kept)):
        lengths[table_of[at], 0] += kept[at] * page.lengths[at]
        lengths[table_of[at], 1] += page.lengths[at]
    for at in range(len(kept)):
        if table_of[at]:
            kept[at] = lengths[table_of[at], 0] > _LEAST_SHARE_OF_A_TABLE * lengths[table_of[at], 1]
        kept[at] &= page.lengths[at] > 0
        last_text = at if kept[at] and not page.is_heading[at] else last_text
    for at in range(last_text + 1, len(kept)):
        kept[at] = False  # Headings of what was dropped.


def _is_notice(page: b.Page, block: int, may_point: bool) -> bool:
    """Labels of advertisements, pointers to other articles, and what is said to browsers without JavaScript."""
    text = page.text_of(block)
    wants_scripts = page.flags.item(block) & v.NOSCRIPT and re.search(r"(?i)java\s?script|\bJS\b", text)
    return bool(wants_scripts or _NOTICE.match(text) or (may_point and _POINTER.match(text)))


def kept_blocks(features: Features, tables: Tables, chances: Array, name_scores: Array) -> Array:
    page, outline, counts = features.page, features.outline, features.counts.T
    kept, may_be_notice, may_point, enclosures = _with_notices(
        outline, (page.elements, page.blocks, page.text), counts, tables.table_of, chances, name_scores
    )
    for block in may_be_notice.nonzero()[0].tolist():
        kept[block] = not _is_notice(page, block, may_point.item(block))
    _complete(outline, page.elements, counts, tables.table_of, enclosures, kept)
    return kept
