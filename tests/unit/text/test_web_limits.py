import pytest

from corpusmill.text.web.extraction import extract
from corpusmill.text.web.limits import MAX_DEPTH


def _distinct(tag, count):
    return "".join(tag.format(n) for n in range(count))


HOSTILE = {
    "nested": ("<div>" * 100_000, "too_deep"),
    "closed in comments": ("<div><!--</div>-->" * 100_000, "too_deep"),
    "closed in attributes": ('<div title="></div>">' * 100_000, "too_deep"),
    "closed out of place": ("<span><div></span></div>" * 4200, "too_deep"),
    "wide, closed out of place": ("<div><object></div></object>" * 3000 + "<p>x" * 30_000, "too_complex"),
    "deep and wide": ("<div>" * 2000 + "<p>x" * 100_000, "too_complex"),
    "deep and long": ("<div>" * 4000 + "x " * 500_000, "too_complex"),
    "reopened": ("<p>" + _distinct("<b id={}>", 1000) + "<p>x" * 1000, "too_complex"),
    "attributes": (f"<p {_distinct('a{} ', 50_000)}>", "too_complex"),
    "options": ("<select>" + "<option>x" * 50_000, "too_complex"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_page_that_would_stall_the_parser_is_an_error_row(name):
    page, reason = HOSTILE[name]
    assert extract(page) == reason


@pytest.mark.parametrize(
    "start",
    [
        "<span>" * MAX_DEPTH,
        "<font size=2>line<br>" * 3000,
        "<table>" + "<tr><td><a href=x>a<td><b>b</b>" * 2500 + "</table>",
        "<svg>" + "<path d='M0'/>" * 5000 + "</svg>",
    ],
    ids=["at the limit", "open fonts", "long table", "drawing"],
)
def test_a_sloppy_or_large_page_is_read(start):
    assert extract(f"{start}The end.")["text"].endswith("The end.")
