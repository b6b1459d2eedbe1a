"""Writes the chosen blocks as plain text or as Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.web import blocks as b
from corpusmill.text.web import vocabulary as v
from corpusmill.text.web.tables import Tables
from corpusmill.text.web.trees import nearest_marked

_MARKED = re.compile("([\x01-\x04])([^\x01-\x05]*)\x05")
_MARK = re.compile("[\x01-\x05]")
_WIDEST_SPAN = 20
_DEEPEST_MARKS = _DEEPEST_NESTING = 8
_NEEDS_NO_CARET = re.compile(r"[\W_]+|\[.*\]|TM|SM|[ºª]")
_ORDINAL = re.compile(r"[0-9IVX](?:(?:st|nd|rd|th|[eè]re?|[eè]me|nde|ter?):.*|[eoa]s?: [^\W\d])", re.DOTALL)
_FRACTION = re.compile("\x01(\\d{1,3})\x05[/⁄]\x02(\\d{1,3})\x05")
_TEX_DELIMITERS = re.compile(r"\\\((.{1,1000}?)\\\)|\\\[(.{1,1000}?)\\\]|\x04[^\x04\x05]*\x05", re.DOTALL)
_LOOKS_LIKE_MARKDOWN = re.compile(r"(?m)^(?=#{1,6} |>|```|~~~|[=-]+$)")


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _script(sign: str, inner: str, before: str, after: str) -> str:
    """A superscript or subscript, in a form that cannot be read as more digits of the number before it."""
    core = inner.strip()
    if not core or _NEEDS_NO_CARET.fullmatch(core) or (sign == "^" and _ORDINAL.fullmatch(f"{before}{core}:{after}")):
        return f"^{inner}" if core in ("+", "-", "−") and sign == "^" else inner
    if sign == "_" and core.isdigit() and (before.isalpha() or before == ")") and not after[:1].isdigit():
        return inner  # As in H2O.
    is_one_term = re.fullmatch(r"[-+−]?(?:\d+(?:[.,]\d+)?|\w+)", core) and not (
        after[:1].isalnum() and after[:1].isascii()
    )
    return sign + (core if is_one_term else f"({core})") + inner[len(inner.rstrip()) :]


def plain(text: str, markdown: bool = False) -> str:
    """A block's text, with its marks spelt out."""

    def spelt(found: re.Match[str]) -> str:
        mark, inner = ord(found[1]), found[2]
        before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 2]
        if mark in (b.SUPERSCRIPT, b.SUBSCRIPT):
            return _script("^" if mark == b.SUPERSCRIPT else "_", inner, before, after)
        if mark == b.STRUCK and inner:
            return f"~~{inner}~~" if markdown else inner + " " * bool(re.match(r"[\w$€£]", after))
        if markdown and inner.strip():
            fence, pad = "`" * (_longest_run(inner) + 1), " " * ("`" in inner)
            return f"{fence}{pad}{inner}{pad}{fence}"
        return inner

    if "\x01" in text:
        text = _FRACTION.sub(
            lambda part: " " * text[part.start() - 1 : part.start()].isdigit() + f"{part[1]}/{part[2]}", text
        )
        text = re.sub("(\x01[-+−])\x05\x01", r"\1", text)
    for _ in range(_DEEPEST_MARKS):
        if not _MARK.search(text):
            return text
        text = _MARKED.sub(spelt, text)
    return _MARK.sub("", text)


def _with_dollars(tex: re.Match[str]) -> str:
    """Code is matched too, so that it stays as it is."""
    return f"${tex[1].strip()}$" if tex[1] else f"$${tex[2].strip()}$$" if tex[2] else tex[0]


def _attribute(page: b.Page, element: int, name: bytes, default: int) -> int:
    found = re.search(b" " + name + rb'="(\d{1,6})"', page.tag_of(element))
    return int(found[1]) if found else default


class Writer:
    def __init__(self, page: b.Page, tables: Tables, markdown: bool, source: bytes) -> None:
        self._page, self._tables, self._markdown, self._source = page, tables, markdown, source
        self._kinds = page.elements[:, b.KIND]
        self._items = nearest_marked(page.parents, self._kinds == v.ITEM)
        self._quotes = nearest_marked(page.parents, self._kinds == v.BLOCKQUOTE)
        self._markers: dict[int, str] = {}
        marks = np.flatnonzero(page.text <= b.MARK_END)
        marks_before = marks.searchsorted(page.blocks[:, b.START : b.END + 1])
        self._is_marked = (marks_before[:, 0] < marks_before[:, 1]).tolist()

    @cached_property
    def _loads_tex(self) -> bool:
        r"""Whether `\(x\)` in the page's text is a formula."""
        return re.search(rb"mathjax|katex", self._source.lower()) is not None

    def _inline(self, block: int) -> str:
        page = self._page
        text = page.text_of(block)
        if "\\" in text and self._loads_tex:
            text = _TEX_DELIMITERS.sub(_with_dollars, text)
        return (plain(text, self._markdown) if self._is_marked[block] else text).strip()

    def _language(self, block: int) -> str:
        element = int(self._page.elements[self._page.owners[block], b.HOLDER])
        parent = int(self._page.parents[element])
        near = (min(element + 1, len(self._kinds) - 1), element, parent, int(self._page.parents[parent]))
        tags = b"".join(map(self._page.tag_of, near))
        found = re.search(rb'[" ](?:language-|lang-|highlight-(?:source-)?|brush: ?)([\w+#]{1,20})[" ;]', tags)
        return str(found[1].decode()) if found and found[1] not in (b"default", b"none") else ""

    def _paragraph(self, block: int) -> str:
        page, kind = self._page, int(self._page.kinds.item(block))
        if page.flags.item(block) & v.PREFORMATTED:
            code = re.sub(r"\A\s*\n", "", plain(page.text_of(block)).rstrip())
            fence = "`" * max(3, _longest_run(code) + 1)
            return f"{fence}{self._language(block)}\n{code}\n{fence}" if self._markdown else code
        text = self._inline(block)
        if not self._markdown:
            return text
        if v.H1 <= kind <= v.H6:
            return "#" * (kind - v.H1 + 1) + " " + text.replace("\n", " ")
        return _LOOKS_LIKE_MARKDOWN.sub(r"\\", text)

    def _table(self, blocks: Sequence[int]) -> str:
        page, cells = self._page, defaultdict[int, list[str]](list)
        for block in blocks:
            cells[self._tables.cell_of.item(block)].append(self._inline(block).replace("\n", " "))
        rows: list[list[str]] = []
        taken: set[tuple[int, int]] = set()
        all_cells = self._tables.cells_between(int(page.parents[min(cells)]), max(cells))
        widest_span = _WIDEST_SPAN
        for number, (_, own) in enumerate(groupby(all_cells, page.parents.item)):
            rows.append(row := list[str]())
            for cell in own:
                while (number, len(row)) in taken:
                    row.append("")
                across = down = 1
                if b'span="' in page.tag_of(cell):
                    across, down = (
                        min(max(_attribute(page, cell, span, 1), 1), widest_span) for span in (b"colspan", b"rowspan")
                    )
                    taken.update((number + y, len(row) + x) for y in range(1, down) for x in range(across))
                if len(taken) + len(row) > _WIDEST_SPAN**2 + 4 * len(all_cells):
                    widest_span = 1
                row += [" ".join(cells[cell]), *[""] * (across - 1)]
        rows = [row for row in rows if any(row)]
        if not self._markdown:
            return "\n".join("\t".join(row).rstrip() for row in rows)
        # Markdown fills up a short row, and cuts off a long one.
        width = max(map(len, rows))
        rows[:1] = [rows[0] + [""] * (width - len(rows[0])), ["---"] * width]
        return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)

    @cached_property
    def _numbers(self) -> dict[int, int]:
        """Of the items of numbered lists."""
        page, lists, numbers = self._page, defaultdict[int, list[int]](list), {}
        for item in np.flatnonzero((self._kinds == v.ITEM) & (self._kinds[page.parents] == v.NUMBERS)).tolist():
            lists[int(page.parents[item])].append(item)
        for parent, items in lists.items():
            step = -1 if b" reversed" in page.tag_of(parent) else 1
            number = _attribute(page, parent, b"start", 1 if step > 0 else len(items)) - step
            for item in items:
                numbers[item] = number = _attribute(page, item, b"value", number + step)
        return numbers

    def _marker(self, item: int) -> str:
        return f"{self._numbers[item]}. " if self._kinds.item(self._page.parents.item(item)) == v.NUMBERS else "- "

    def _in_its_list(self, text: str, item: int) -> str:
        """Only the items that have been written count as levels, since layouts nest in lists too."""
        levels, outer = list[str](), item
        while (outer := self._items.item(self._page.parents.item(outer))) and len(levels) < _DEEPEST_NESTING:
            levels.append(self._markers.get(outer, ""))
        margin = " " * sum(map(len, levels))
        is_first = item not in self._markers
        marker = self._markers[item] = self._markers.get(item) or self._marker(item)
        hanging = margin + " " * len(marker)
        text = re.sub(r"\n(?=.)", f"\n{hanging}", text) if "\n" in text else text
        return (margin + marker if is_first else hanging) + text

    def _parts(self, kept: Array) -> Iterator[str]:
        page, last_item = self._page, 0
        for table, group in groupby(np.flatnonzero(kept).tolist(), self._tables.table_of.item):
            own = list(group)
            for block, text in [(own[0], self._table(own))] if table else ((one, self._paragraph(one)) for one in own):
                item = self._items.item(page.owners.item(block))
                yield "\n" if item and last_item and item not in self._markers else "\n\n"
                quote = self._quotes.item(page.owners.item(block)) if self._markdown else 0
                text = re.sub("(?m)^", "> ", text) if quote > item else text
                text, last_item = self._in_its_list(text, item) if item else text, item
                yield re.sub("(?m)^", "> ", text) if 0 < quote < item else text

    def write(self, kept: Array) -> str:
        return "".join(self._parts(kept)).lstrip("\n")
