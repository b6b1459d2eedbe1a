"""What a page says of itself: its title and date, what it allows robots, and its licence."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

_DATES = (
    "article:published_time",
    "datepublished",
    "citation_publication_date",
    "citation_date",
    "dc.date",
    "dcterms.issued",
    "date",
)
_ROBOTS = ("robots", "googlebot", "bingbot", "ccbot", "gptbot", "tdm-reservation")
_LICENCES = ("license", "dcterms.license", "dc.rights")
_DAY = re.compile(r"\s*((?:19|20)\d\d)[-/]?(1[0-2]|0?[1-9])[-/]?(3[01]|[12]\d|0?[1-9])(?!\d)")
_IN_JSON = re.compile(rb'"datePublished"\s*:\s*"([^"]{8,40})"')
_META_TAGS = ", ".join(
    [*(f'meta[name="{name}" i]' for name in (*_DATES, *_ROBOTS, *_LICENCES)), f'meta[property="{_DATES[0]}"]']
)
_LICENCE = '[rel~="license" i]:not(figure *)'
_DATED = '[itemprop="datePublished"]:not(aside *), article time:not(aside *), time[pubdate]'
_MOST_TAGS = 30
_LONGEST_VALUE = 500


def _first_day(values: Iterable[str]) -> str | None:
    return next(
        ("{}-{:0>2}-{:0>2}".format(*day.groups()) for day in map(_DAY.match, values) if day and len(day[0]) >= 8), None
    )


def _meta_tags(tree: Any) -> Iterator[Any]:
    """A stray element ends the head early, and the rest of its tags then lie in the body."""
    is_broken = tree.body and tree.body.query_selector("body > meta")
    nodes = (tree.document if is_broken else tree.head).query_selector_all(_META_TAGS)
    return (nodes[index] for index in range(min(len(nodes), _MOST_TAGS)))


def metadata(tree: Any, page: bytes) -> dict[str, str | None]:
    """Only the title is there if the page has none."""
    said: dict[str, list[str]] = {}
    for node in _meta_tags(tree):
        name = (node.getattr("name") or node.getattr("property", "")).lower()
        if value := node.getattr("content", "").strip()[:_LONGEST_VALUE]:
            said.setdefault(name, []).append(value)
    if link := tree.document.query_selector(_LICENCE):
        said["license"] = [link.getattr("href", "").strip()[:_LONGEST_VALUE]]
    published = _first_day(value for name in _DATES for value in said.get(name, ()))
    if not published and (in_json := _IN_JSON.match(page, max(page.find(b'"datePublished"'), 0))):
        published = _first_day([in_json[1].decode()])
    if not published and (dated := tree.document.query_selector(_DATED)):
        published = _first_day([dated.getattr("datetime", ""), dated.getattr("content", "")])
    # In the spelling of the header X-Robots-Tag, which names a robot before what is meant for it alone.
    rules = (value if name == "robots" else f"{name}: {value}" for name in _ROBOTS for value in said.get(name, ()))
    found = {
        "published": published,
        "robots": ", ".join(dict.fromkeys(rules)),
        "license": next((value for name in _LICENCES for value in said.get(name, ())), None),
    }
    return {"title": tree.title or None} | {name: value for name, value in found.items() if value}
