"""URLs and the entries of block lists, in one spelling."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

_URL = re.compile(
    r"(?:(?:[a-z][a-z0-9+.-]*:)?//)?(?:[^/?#@]*@)?(?:\*?\.)?([\w.\x80-\U0010ffff-]+|\[[0-9a-f:.]+\])(?::\d*)?"
    r"(/[^?#]*)?(\?[^#]*)?(?:#.*)?",
    re.DOTALL,
)
# Wildcards, further columns and the like would match nothing. A fragment, left out, would match too much.
_OTHER_SYNTAX = re.compile(r"\S[\s*^|]|#.")
# Beyond these, a URL could cost time as the product of the two.
_MOST_LABELS = 10
_MOST_STEPS = 20


def _parts(url: str) -> tuple[str, list[str], str] | None:
    if (found := _URL.fullmatch(url.strip().lower())) is None:
        return None
    host, path, query = found[1].rstrip("."), unquote(found[2] or "").lower(), unquote(found[3] or "").lower()
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    return host, [step for step in path.split("/") if step][:_MOST_STEPS], query.removesuffix("?")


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
