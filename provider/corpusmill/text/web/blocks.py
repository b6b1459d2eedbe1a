"""Cuts a page into blocks: runs of text that a browser would set as one paragraph, item or cell.

The kernel reads the HTML that the parser writes back, in which every element is closed, every value is quoted and
there are only five entities. Walking the parser's tree from Python would take several times as long.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.kernels import HASH_SEED, extend_hash, find_byte, kernel
from corpusmill.text.web import vocabulary as v

# The columns of `Page.elements`. HOLDER is the nearest block-level element, and may be the element itself.
PARENT, KIND, FLAGS, DEPTH, HOLDER, TAG_START, TAG_END, STYLE, NAME = range(9)
# The columns of `Page.blocks`. OWNER is the innermost element that holds all of the block's text.
OWNER, START, END, LINKED, BOLD, ITALIC, CODE, LINKS, BREAKS = range(9)
# A block's text has these where a superscript, a subscript, struck text or code begins, and where any of them ends.
SUPERSCRIPT, SUBSCRIPT, STRUCK, INLINE_CODE, MARK_END = range(1, 6)

_OPEN, _CLOSE, _SLASH, _DASH, _BANG, _EQUALS, _QUOTE, _AMPERSAND, _SEMICOLON, _SPACE, _NEWLINE = b'<>/-!="&; \n'
_LT, _GT, _QUOT, _AMP, _TAB, _QUESTION, _HASH, _COLON = b"lgqa\t?#:"
# After the page, so that every search for the end of something stops within the buffer.
_STOPS = b'<-->">     '
_STOPS_LENGTH = len(_STOPS)
_NAMES_PER_ELEMENT = 24
_SHORTEST_NAME = 2


@dataclass(frozen=True)
class Page:
    source: bytes
    text: Array
    """The blocks' texts, in UTF-8."""
    elements: Array
    """A row for each, parents first. The first is the body."""
    blocks: Array
    names: Array
    """A row for each word in the elements' classes and ids: the element, and the word's hash."""

    @cached_property
    def parents(self) -> Array:
        return np.ascontiguousarray(self.elements[:, PARENT])

    @cached_property
    def owners(self) -> Array:
        return np.ascontiguousarray(self.blocks[:, OWNER])

    @cached_property
    def flags(self) -> Array:
        return np.asarray(self.elements[self.owners, FLAGS])

    @cached_property
    def kinds(self) -> Array:
        return np.asarray(self.elements[self.elements[self.owners, HOLDER], KIND])

    @cached_property
    def _bytes(self) -> bytes:
        return self.text.tobytes()

    def text_of(self, block: int) -> str:
        return self._bytes[self.blocks.item(block, START) : self.blocks.item(block, END)].decode()

    def tag_of(self, element: int) -> bytes:
        return self.source[self.elements.item(element, TAG_START) : self.elements.item(element, TAG_END)]


@kernel
def _add_names(data: Array, at: int, end: int, element: int, names: Array, count: int) -> int:
    """`relatedPosts`, `related-posts` and `related_posts2` are the same two words."""
    key, length, most = HASH_SEED, 0, count + _NAMES_PER_ELEMENT
    while at <= end:
        byte = data[at] if at < end else 0
        is_letter = 97 <= byte | 32 <= 122
        if not is_letter or (byte < 97 and data[at - 1] >= 97):
            if length >= _SHORTEST_NAME and count < min(most, len(names)):
                names[count, 0], names[count, 1] = element, key >> np.uint64(33)
                count += 1
            key, length = HASH_SEED, 0
        if is_letter:
            key, length = extend_hash(key, byte | 32), length + 1
        at += 1
    return count


@kernel
def _values_meaning(data: Array, name: int, at: int, end: int, gap: int, words: tuple[Array, Array, Array]) -> int:
    """Of each `attribute=value`, for values that `gap` divides."""
    is_responsive = False
    found, prefix = 0, v.hash_name(data, name, at - 1, HASH_SEED)
    while at < end:
        stop = at
        while stop < end and data[stop] != gap and data[stop] != _BANG:
            is_responsive |= gap == _SPACE and data[stop] == _COLON
            stop += 1
        found |= v.meaning(words, v.hash_name(data, at, stop, prefix))
        at = stop + 1
    # With a class such as `md:not-sr-only`, it is hidden only on some screens.
    return found & ~v.UNSEEN if is_responsive else found


@kernel
def _with_values(found: int, more: int) -> int:
    """A tag's meaning, changed by that of its classes, role or style."""
    kind, told = found >> v.KIND_SHIFT, more >> v.KIND_SHIFT
    found |= more & v.INHERITED & ~(0 if found & v.BLOCK else v.PREFORMATTED)
    if told == v.GUTTER and kind == v.CELL:  # The line numbers of a listing.
        found |= v.LEFT_OUT
    if told == v.STRUCK and kind == v.OTHER and not found & v.BLOCK:
        found |= v.STRUCK << v.KIND_SHIFT
    return found & ~v.ASIDE if told == v.NOTE else found


@kernel
def _read_attributes(
    data: Array,
    at: int,
    style: np.uint64,
    element: int,
    in_heading: bool,
    names: Array,
    count: int,
    words: tuple[Array, Array, Array],
) -> tuple[int, int, np.uint64, int]:
    """Where the tag ends, its meaning, the hash of its name extended by its classes, and the new count of names."""
    found = v.meaning(words, style)
    if found >> v.KIND_SHIFT >= v.CLASS:  # As `style`, which is an attribute too.
        found &= (1 << v.KIND_SHIFT) - 1
    kind, id_start, id_end = found >> v.KIND_SHIFT, 0, 0
    is_section, has_class = kind == v.SECTION or v.H1 <= kind <= v.H6, False
    while data[at] == _SPACE:
        name, at = at + 1, at + 2
        while data[at] != _SPACE and data[at] != _CLOSE and not (data[at] == _EQUALS and data[at + 1] == _QUOTE):
            at += 1
        attribute = v.meaning(words, v.hash_name(data, name, at, HASH_SEED)) >> v.KIND_SHIFT
        value = end = at
        if data[at] == _EQUALS:
            value, end = at + 2, find_byte(data, _QUOTE, at + 2, len(data))
            at = end + 1
        if attribute == v.HIDDEN_ATTRIBUTE:
            found |= v.UNSEEN
        elif attribute == v.HREF and kind == v.ANCHOR:
            found |= 0 if in_heading and data[value] == _HASH else v.LINK
        elif attribute == v.ID:
            id_start, id_end = value, end
        elif attribute in (v.CLASS, v.ROLE, v.STYLE) and end > value and kind != v.BODY:
            more = _values_meaning(data, name, value, end, _SEMICOLON if attribute == v.STYLE else _SPACE, words)
            found = _with_values(found, more)
            if attribute == v.CLASS:
                has_class, is_section = True, is_section or more >> v.KIND_SHIFT == v.SECTION
                first, count = count, _add_names(data, value, end, element, names, count)
                for index in range(first, count):
                    style = extend_hash(style, names[index, 1])
    # A section's id is made from its heading, so it tells the subject and not the role: "related-work", "navigation".
    if not (is_section or kind == v.BODY):
        count = _add_names(data, id_start, id_end, element, names, count)
    return at + 1, found | (v.HAS_CLASS if has_class else 0), style, count


@kernel
def _end_of_raw_text(data: Array, at: int, size: int, name: np.uint64, length: int, is_script: bool) -> int:
    """Within `<!--`, a script may hold whole scripts."""
    in_comment = in_inner_script = False
    while at + length + 2 < size:
        if data[at] == _OPEN:
            first = at + (2 if data[at + 1] == _SLASH else 1)
            if data[at + 1] == _BANG:
                in_comment |= is_script and data[at + 2] == _DASH and data[at + 3] == _DASH
            elif data[first + length] <= _CLOSE and v.hash_name(data, first, first + length, HASH_SEED) == name:
                if first == at + 2 and data[first + length] == _CLOSE and not in_inner_script:
                    return at
                in_inner_script = in_comment and first == at + 1
        elif data[at] == _CLOSE and data[at - 1] == _DASH and data[at - 2] == _DASH:
            in_comment = in_inner_script = False
        at = at + 1 if in_comment else find_byte(data, _OPEN, at + 1, size)
    return size


@kernel
def _next_character(data: Array, at: int) -> tuple[int, int]:
    """A byte of text, or 0 for what nobody sees, and where the next one is."""
    byte = int(np.int64(data[at]))
    if byte == _AMPERSAND:
        letter = data[at + 1]
        if letter in (_LT, _GT):
            return _OPEN if letter == _LT else _CLOSE, at + 4
        return (_AMPERSAND, at + 5) if letter == _AMP else (_QUOTE if letter == _QUOT else _SPACE, at + 6)
    is_soft_hyphen = byte == 0xC2 and data[at + 1] == 0xAD
    if is_soft_hyphen or (byte == 0xEF and data[at + 1] == 0xBB and data[at + 2] == 0xBF):
        return 0, at + (2 if is_soft_hyphen else 3)
    if byte < _SPACE and byte != _NEWLINE and byte != _TAB:
        return _SPACE if byte in (12, 13) else 0, at + 1
    return byte, at + 1


@kernel
def _cut(data: Array, tags: int, words: tuple[Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
    text = np.empty(len(data), np.uint8)
    elements, blocks = np.zeros((tags + 1, 9), np.int32), np.zeros((tags + 1, 9), np.int32)
    names = np.empty((len(data) // 3 + 1, 2), np.int32)
    at = size = element_count = block_count = name_count = 0
    # `outermost` is the element furthest out that has been open since the block's first character.
    current = outermost = flags = 0
    gap = 0  # The white space that is due before the next character.
    has_begun = False
    source_size = len(data) - _STOPS_LENGTH
    while at < source_size:
        if data[at] != _OPEN:
            is_shown, keeps_space = not flags & (v.UNSEEN | v.LEFT_OUT), flags & v.PREFORMATTED
            before = size
            while at < source_size and data[at] != _OPEN:
                byte, at = _next_character(data, at)
                if not (byte and is_shown):
                    continue
                if byte <= _SPACE and not keeps_space:
                    gap = gap or _SPACE
                    continue
                if gap and has_begun:
                    text[size] = gap
                    size += 1
                if not has_begun:
                    outermost, has_begun = current, True
                text[size], gap = byte, 0
                size += 1
            if size > before:
                block = blocks[block_count]
                block[OWNER] = outermost
                block[LINKED] += (size - before) * (flags & (v.LINK | v.CONTROL) != 0)
                block[BOLD] += (size - before) * (flags & v.BOLD != 0)
                block[ITALIC] += (size - before) * (flags & v.ITALIC != 0)
                block[CODE] += (size - before) * (flags & v.CODE != 0)
            continue
        if data[at + 1] == _QUESTION:
            while data[at] != _CLOSE:
                at += 1
            at += 1
            continue
        if data[at + 1] == _BANG:
            at += 4
            while not (data[at] == _DASH and data[at + 1] == _DASH and data[at + 2] == _CLOSE):
                at += 1
            at += 3
            continue

        closes, outside = data[at + 1] == _SLASH, flags
        start = at
        at = first = at + (2 if closes else 1)
        while data[at] != _SPACE and data[at] != _CLOSE:
            at += 1
        name, length = v.hash_name(data, first, at, HASH_SEED), at - first
        if closes:
            at, element = at + 1, current
            if elements[element, NAME] != name >> np.uint64(33):
                continue
            current = elements[element, PARENT]
            outermost, outside = min(outermost, current), elements[current, FLAGS]
        else:
            element = element_count
            element_count += 1
            in_heading = v.H1 <= elements[elements[current, HOLDER], KIND] <= v.H6
            at, found, style, name_count = _read_attributes(
                data, at, name, element, in_heading, names, name_count, words
            )
            own = (found | (flags & v.INHERITED)) & ((1 << v.KIND_SHIFT) - 1)
            if own & v.PREFORMATTED and own & v.CONTROL:
                own |= v.LEFT_OUT  # A button to copy the code.
            if own & v.BLOCK and own & v.UNSEEN:
                own ^= v.UNSEEN
                own |= v.HIDDEN if element else 0
            row = elements[element]
            row[PARENT], row[KIND], row[FLAGS], row[TAG_START], row[TAG_END] = (
                current,
                found >> v.KIND_SHIFT,
                own,
                start,
                at,
            )
            row[DEPTH], row[HOLDER] = (
                elements[current, DEPTH] + 1,
                element if own & v.BLOCK else elements[current, HOLDER],
            )
            row[STYLE] = extend_hash(style, elements[current, STYLE]) >> np.uint64(33)
            row[NAME] = name >> np.uint64(33)
            if own & (v.RAW_TEXT | v.RAW_LISTING):
                at = _end_of_raw_text(data, at, source_size, name, length, row[KIND] == v.SCRIPT)
            blocks[block_count, LINKS] += found & v.LINK != 0
            current = current if own & v.VOID else element
        flags, kind, own = elements[current, FLAGS], elements[element, KIND], elements[element, FLAGS]

        ends_block = False
        if own & (v.UNSEEN | v.LEFT_OUT):
            continue
        if outside & v.PREFORMATTED and kind != v.SUPERSCRIPT and kind != v.SUBSCRIPT:
            # Highlighters wrap each line in a block.
            if kind == v.BREAK or (own & v.BLOCK and has_begun and text[size - 1] != _NEWLINE):
                text[size] = _NEWLINE
                size += 1
        elif kind == v.BREAK:
            ends_block, gap = gap == _NEWLINE, _NEWLINE
            blocks[block_count, BREAKS] += 1
        elif v.SUPERSCRIPT <= kind <= v.INLINE_CODE:
            if gap and has_begun and not closes:
                text[size], gap = gap, 0
                size += 1
            text[size] = MARK_END if closes else SUPERSCRIPT + kind - v.SUPERSCRIPT
            size += 1
        else:
            ends_block = own & v.BLOCK != 0
        if ends_block:
            if has_begun:
                blocks[block_count, END] = size
                block_count += 1
            else:
                size = blocks[block_count, START]
            blocks[block_count] = 0
            blocks[block_count, START], has_begun, gap = size, False, 0
    return text[:size], elements[:element_count], blocks[:block_count], names[:name_count]


def cut_into_blocks(body: str) -> Page:
    """`body` is as the parser writes it."""
    source = body.encode() + _STOPS
    data = np.frombuffer(source, np.uint8)
    return Page(source, *_cut(data, v.count_tags(data)[0], v.vocabulary()))
