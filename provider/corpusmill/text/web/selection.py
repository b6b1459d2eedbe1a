"""Which blocks are kept. The model judges them one by one, and these rules keep a text from getting holes."""

import re

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.web import blocks as b
from corpusmill.text.web import vocabulary as v
from corpusmill.text.web import wording as w
from corpusmill.text.web.features import Features
from corpusmill.text.web.tables import Tables
from corpusmill.text.web.trees import nearest_marked, subtree_sums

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
_NOTICE = re.compile(
    r"(?i)\W*(?:advertisement|advert|ad|sponsored|anzeige|werbung|publicité|publicidade?|pubblicità|reklama|реклама|广告"
    r"|(?:article|story) continues (?:below|after)[\w ]{0,30})\W*\Z"
)
_POINTER = re.compile(
    r"(?i)\W*(?:read (?:more|also|next)|also read|related(?: \w+)?|see also"
    r"|you m\w+ also like|mehr zum thema|lesen sie auch"
    r"|auch interessant|(?:à )?lire aussi|lea también|leia também|leggi anche|czytaj (?:też|także)|читайте также) ?[:|]"
)


class Selection:
    def __init__(self, features: Features, tables: Tables, chances: Array, name_scores: Array) -> None:
        self._features, self._tables, self._chances = features, tables, chances
        self._page = page = features.page
        self._places, self._endings = np.arange(len(chances)), features.counts[w.ENDING]
        self._is_unlinked = features.linked < 0.5
        flags = page.elements[:, b.FLAGS]
        self._has_class = flags & v.HAS_CLASS != 0
        # An id alone may be a heading's anchor, such as "navigation" in a text on sailing.
        self._is_ill_named = name_scores < np.where(
            page.elements[:, b.KIND] == v.SECTION, _SUSPECT_NAME_OF_A_SECTION, _SUSPECT_NAME
        )
        is_suspect = self._has_class & self._is_ill_named & (flags & v.PREFORMATTED == 0)
        self._enclosures = nearest_marked(page.parents, is_suspect | (flags & ~flags[page.parents] & _APART != 0))[
            page.owners
        ]
        """For each block, the innermost element around it that a tag or a class sets apart."""
        self._is_sentence = (page.kinds == v.PARAGRAPH) & (self._endings == w.FULL_STOP) & self._is_unlinked
        self._is_structure = (page.flags & (v.PREFORMATTED | v.LIST | v.QUOTE) != 0) | (tables.table_of > 0)
        self._is_structure |= (page.text[page.blocks[:, [b.START, b.END]] - [0, 1]] == ord("$")).all(axis=1)

    def _last_of(self, kept: Array) -> tuple[Array, Array]:
        """The last kept block before each one, and whether there is one that no tag or class divides it from."""
        before = np.maximum.accumulate(np.where(kept, self._places, -1))
        return before, (before >= 0) & (self._enclosures == self._enclosures[before])

    def _of_a_plain_page(self) -> Array:
        """The model knows sites' templates. A page that was written by hand, or converted, has none."""
        page = self._page
        if np.count_nonzero(self._has_class) > _MOST_CLASSES_OF_A_PLAIN_PAGE:
            return np.zeros(len(page.blocks), np.bool_)
        is_well_named = nearest_marked(page.parents, self._is_ill_named)[page.owners] == 0
        return np.asarray(is_well_named & ((page.flags & v.HEADER == 0) | (page.flags & v.ARTICLE != 0)))

    def _in_good_company(self, kept: Array) -> Array:
        """Doubtful sentences that are set just as kept ones are, headlines, and doubtful text under a kept heading."""
        is_alike = self._is_sentence & (self._features.by_style(kept * 1.0) > 0)
        heading = self._features.last_heading
        is_headed = kept[heading] & self._features.is_heading[heading] & (self._is_sentence | self._is_structure)
        is_alike |= (self._page.kinds == v.H1) & self._is_unlinked
        return np.asarray((self._chances > _THRESHOLD_IN_GOOD_COMPANY) & (is_alike | (is_headed & self._is_unlinked)))

    def _continuations(self, kept: Array) -> Array:
        """What follows kept text without a break. The further it is from that text, the likelier it has to be."""
        page = self._page
        before, is_joined = self._last_of(kept)
        holders = page.elements[page.owners, b.HOLDER]
        holds_kept = subtree_sums(page.parents, page.owners, (kept * 1.0)[:, None])[:, 0] > 0
        is_beside = nearest_marked(page.parents, holds_kept)[page.owners] >= page.parents[holders[before]]
        is_heading = self._features.is_heading
        is_text = (self._is_sentence | self._is_structure | is_heading) & self._is_unlinked
        least = np.where(is_beside, _THRESHOLD_OF_A_CONTINUATION, _THRESHOLD_FURTHER_OFF)
        least[~is_joined] = _THRESHOLD_IN_GOOD_COMPANY
        is_text |= (
            is_beside & (page.kinds == v.PARAGRAPH) & self._is_unlinked & (self._chances > _THRESHOLD_IN_GOOD_COMPANY)
        )
        fits = kept | (is_text & (is_joined | is_beside) & (self._chances > least))
        return np.asarray(fits & (np.maximum.accumulate(np.where(fits, -1, self._places)) < before))

    def _in_gaps(self, kept: Array) -> Array:
        """The blocks between two kept ones that no tag or class sets apart from those."""
        before, is_joined = self._last_of(kept)
        after = np.minimum.accumulate(np.where(kept, self._places, len(kept))[::-1])[::-1]
        is_between = is_joined & (after < len(kept)) & (after - before <= _MOST_BLOCKS_IN_A_GAP)
        is_between &= self._enclosures == self._enclosures[after.clip(max=len(kept) - 1)]
        is_text = self._is_structure | self._features.is_heading | (self._page.kinds == v.PARAGRAPH)
        is_text |= (self._endings == w.COLON) | (self._features.counts[w.WORDS] >= 4)
        return np.asarray(is_between & ((is_text & self._is_unlinked) | (self._endings == w.FULL_STOP)))

    def _introduced(self, kept: Array) -> Array:
        """The list, table or code after a kept block that ends in a colon, even if it is all links."""
        page, kinds = self._page, self._page.elements[:, b.KIND]
        is_whole = (kinds == v.BULLETS) | (kinds == v.NUMBERS) | (kinds == v.WHOLE_TABLE) | (kinds == v.PRE)
        wholes = nearest_marked(page.parents, is_whole)[page.owners]
        introduces = (kept & self._is_unlinked & (self._endings == w.COLON))[:-1]
        starts = introduces & (wholes[1:] > wholes[:-1]) & (self._enclosures[1:] == self._enclosures[:-1])
        return np.isin(wholes, wholes[1:][starts])

    def _with_whole_tables(self, kept: Array) -> Array:
        """A table with holes would put values under the wrong headings."""
        of_block, lengths = self._tables.table_of, self._features.lengths
        is_kept = np.bincount(of_block, kept * lengths) > _LEAST_SHARE_OF_A_TABLE * np.bincount(of_block, lengths)
        return np.where(of_block > 0, is_kept[of_block], kept)

    def _notices(self, kept: Array) -> Array:
        """Labels of advertisements, pointers to other articles, and what is said to browsers without JavaScript."""
        page, features = self._page, self._features
        found = kept & (features.lengths < _LONGEST_NOTICE) & ~self._is_structure
        may_point = ~self._is_unlinked | (self._endings == w.COLON)
        found &= may_point | (features.counts[w.WORDS] <= 6) | (page.flags & v.NOSCRIPT != 0)
        for block in np.flatnonzero(found).tolist():
            text = page.text_of(block)
            wants_scripts = page.flags[block] & v.NOSCRIPT and re.search(r"(?i)java\s?script|\bJS\b", text)
            found[block] = bool(wants_scripts or _NOTICE.match(text) or (may_point[block] and _POINTER.match(text)))
        return np.asarray(found)

    def kept(self) -> Array:
        features, kept = self._features, self._chances > _THRESHOLD
        # Some sites wrap each whole page in a form.
        is_usual = (self._page.flags & (_APART & ~v.FORM) == 0) & self._is_unlinked
        kept |= is_usual & self._of_a_plain_page()
        if not kept.any():
            kept = is_usual & (self._chances > self._chances.max() / 2)
        kept |= self._in_good_company(kept)
        kept |= self._continuations(kept)
        kept |= self._in_gaps(kept)
        kept &= ~self._notices(kept)
        kept = self._with_whole_tables(kept | self._introduced(kept)) & (features.lengths > 0)
        if (is_text := kept & ~features.is_heading).any():
            kept[np.flatnonzero(is_text)[-1] + 1 :] = False  # Headings of what was dropped.
        return np.asarray(kept)
