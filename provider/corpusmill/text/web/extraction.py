"""The extractors that a recipe can choose."""

import logging
import warnings
from functools import cache
from typing import TYPE_CHECKING, Any

from corpusmill.text.web.features import Features
from corpusmill.text.web.metadata import metadata
from corpusmill.text.web.model import trained_model
from corpusmill.text.web.parsing import blocks_of, parse
from corpusmill.text.web.rendering import Writer
from corpusmill.text.web.selection import kept_blocks
from corpusmill.text.web.tables import Tables

if TYPE_CHECKING:
    from resiliparse.parse.html import HTMLTree


def _ours(tree: "HTMLTree", encoded: bytes, markdown: bool) -> str:
    page = blocks_of(tree)
    if not len(page.blocks):
        return ""
    features, tables, model = Features(page, tree.title or ""), Tables(page), trained_model()
    name_scores = model.name_scores(features)
    kept = kept_blocks(features, tables, model.chances(features, name_scores), name_scores)
    return Writer(page, tables, markdown, encoded).write(kept)


@cache
def _trafilatura() -> Any:
    # It warns of a SOCKS library for downloads, which we never make, and its log may quote a page.
    with warnings.catch_warnings(action="ignore"):
        import trafilatura
    for name in ("trafilatura", "htmldate"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    return trafilatura


def _as_in_fineweb(page: str, markdown: bool) -> str:
    """But without `deduplicate`, which makes a page's text depend on the pages that a worker has met before."""
    form = "markdown" if markdown else "txt"
    return _trafilatura().extract(page, favor_precision=True, include_comments=False, output_format=form) or ""


def extract(page: str, extractor: str = "corpusmill", markdown: bool = False) -> dict[str, Any] | str:
    """`text` and the page's metadata, or the reason why it has none."""
    encoded = page.encode(errors="replace")
    if isinstance(tree := parse(page, encoded), str):
        return tree
    fields = metadata(tree, encoded)
    if extractor == "resiliparse":
        from resiliparse.extract.html2text import extract_plain_text

        return {"text": extract_plain_text(tree, main_content=True), **fields}
    try:
        text = _as_in_fineweb(page, markdown) if extractor == "trafilatura" else _ours(tree, encoded, markdown)
    except RecursionError:
        return "too_deep"
    return {"text": text, **fields}
