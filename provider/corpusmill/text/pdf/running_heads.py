"""Running heads, feet and page numbers: lines at a page's edge that recur in the same place on other pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median, median_low

from corpusmill.text.pdf.fragments import Fragment, rows_of

Page = list[list[Fragment]]
"""Its fragments by direction. Only the main direction has running heads."""
_ROWS_AT_AN_EDGE = 3
_MARGIN = 0.18
"""Of the page. LaTeX leaves nearly so much below a page number."""
_PAGE_NUMBER = re.compile(r"(?i)[-–— (\[]*(page |p\. ?)?((\d\d?-)?\d{1,4}|[ivx]{1,6})( ?(of|/) ?\d{1,4})?[-–— )\]]*")


@dataclass(frozen=True)
class _Row:
    page: int
    fragments: list[Fragment]
    is_outermost: bool

    @property
    def text(self) -> str:
        return " ".join(one.text for one in self.fragments)

    @property
    def height(self) -> int:
        return round(max(self.fragments, key=lambda one: len(one.text)).base)


def _edge_rows(number: int, fragments: list[Fragment], body_size: float) -> Iterator[_Row]:
    """Those in the margins that stand further from the rest than its lines do. A large font marks a heading."""
    from_the_top = rows_of(fragments)
    for rows in (from_the_top, from_the_top[::-1]):
        gaps = [abs(one[0].base - following[0].base) for one, following in pairwise(rows)]
        least = max(1.6 * body_size, 1.25 * min(median_low(gaps or [0]), 3 * body_size))
        apart = [count for count, gap in enumerate(gaps[:_ROWS_AT_AN_EDGE], 1) if gap > least]
        for index, row in enumerate(rows[: max(apart, default=0)]):
            if max(one.size for one in row) > 1.25 * body_size or row[0].from_edge > _MARGIN or len(row) > 4:
                break
            yield _Row(number, row, index == 0)


def _numbered(rows: list[_Row]) -> Iterator[_Row]:
    """Those that are a page number, or have one far from their other words. Most must count up with the pages."""

    def offset(row: _Row) -> int | None:
        first, last = row.fragments[0], row.fragments[-1]
        is_apart = len(row.fragments) == 2 and last.left - first.right > 2.5 * last.size
        texts = (first.text, last.text) if is_apart else (row.text,)
        return next((int(text) - row.page for text in texts if re.fullmatch("[0-9]{1,4}", text)), None)

    outermost = [row for row in rows if row.is_outermost]
    offsets = Counter(one for one, _ in {(offset(row), row.page) for row in outermost} if one is not None)
    for row in outermost:
        is_alone = _PAGE_NUMBER.fullmatch(row.text) and (row.fragments[0].from_edge < 0.13 or offset(row) == 1)
        if is_alone or ((own := offset(row)) is not None and offsets[own] > 1):
            yield row


def _may_recur(row: _Row) -> bool:
    """A row of numbers is a table's, and `Question 3` is a heading."""
    return any(map(str.isalpha, row.text)) and not (
        len(row.fragments) == 1 and re.fullmatch(r"\w+\.? \d+[.:]?", row.text)
    )


def without_running_heads(pages: list[Page]) -> list[Page]:
    sizes = [one.size for page in pages for one in page[0] for _ in range(1 + len(one.text) // 10)]
    body_size = median(sizes or [1])
    rows = [row for number, page in enumerate(pages) for row in _edge_rows(number, page[0], body_size)]
    alike: dict[str, list[_Row]] = defaultdict(list)
    for row in filter(_may_recur, rows):
        alike[re.sub(r"\d+|\s+", "", row.text)].append(row)
    heads = []
    for own in alike.values():
        pages_at = Counter(height for height, _ in {(row.height + off, row.page) for row in own for off in (-1, 0, 1)})
        # Odd and even pages may have different heads, and a chapter has its own.
        heads += [row for row in own if pages_at[row.height] >= (2 if row.is_outermost else max(2, len(pages) / 3))]
    # Where many pages have a head, the others have no body text either, as on a chapter of one page.
    taken = Counter(row.height + off for row in heads for off in (-1, 0, 1))
    heads += [
        row for row in rows if row.is_outermost and _may_recur(row) and taken[row.height] >= max(3, len(pages) / 2)
    ]
    heads += _numbered(rows)
    unwanted = {id(one) for row in heads for one in row.fragments}
    return [[[one for one in page[0] if id(one) not in unwanted], *page[1:]] for page in pages]
