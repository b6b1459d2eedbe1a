"""URLs and the entries of block lists, in one spelling."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

import idna

_URL = re.compile(
    r"(?:(?:[a-z][a-z0-9+.-]*:)?//)?(?:[^/?#@]*@)?(?:\*?\.)?([\w.%\x80-\U0010ffff-]+|\[[0-9a-f:.]+\])(?::\d*)?"
    r"(/[^?#]*)?(\?[^#]*)?(?:#.*)?",
    re.DOTALL | re.IGNORECASE,
)
# Wildcards, further columns and the like would match nothing. A fragment, left out, would match too much.
_OTHER_SYNTAX = re.compile(r"\S[\s*^|]|#.")
# Beyond these, a URL could cost time as the product of the two.
_MOST_LABELS = 10
_MOST_STEPS = 20
_LONGEST_LABEL = 64


def _as_resolved(host: str) -> str:
    """As a browser spells it, by UTS 46 without the transitional rules. Python's own codec turns ß into ss."""
    if not host.isascii():
        with suppress(UnicodeError):
            labels = idna.uts46_remap(host, std3_rules=False).split(".")
            return ".".join(
                one if one.isascii() else f"xn--{one[:_LONGEST_LABEL].encode('punycode').decode()}" for one in labels
            )
    return host.lower()


def _parts(url: str) -> tuple[str, list[str], str] | None:
    if (found := _URL.fullmatch(url.strip())) is None:
        return None
    host, path, query = found[1], unquote(found[2] or "").lower(), unquote(found[3] or "").lower()
    return (
        _as_resolved(unquote(host)).rstrip("."),
        [step for step in path.split("/") if step][:_MOST_STEPS],
        query.removesuffix("?"),
    )


def entry(site: str) -> str | None:
    """None if it is neither a domain nor a URL."""
    site = site.removesuffix("*") if site.endswith("/*") else site
    if _OTHER_SYNTAX.search(site) or (parts := _parts(site)) is None:
        return None
    host, steps, query = parts
    return "/".join([".".join(host.split(".")[-_MOST_LABELS:]), *steps]) + query


def entries_covering(url: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it is a domain, and those first."""
    if (parts := _parts(url)) is None:
        return
    host, steps, query = parts
    labels = host.split(".")[-_MOST_LABELS:]
    domains = [".".join(labels[start:]) for start in range(len(labels))]
    yield from ((domain, True) for domain in domains)
    for domain in domains:
        yield from (("/".join([domain, *steps[:depth]]), False) for depth in range(1, len(steps) + 1))
        if query:
            yield "/".join([domain, *steps]) + query, False


def page_of(url: str) -> str | None:
    """One spelling for the addresses of one page. None if it is no URL."""
    if (parts := _parts(url)) is None:
        return None
    host, steps, query = parts
    return "/".join([host.removeprefix("www."), *steps]) + query
