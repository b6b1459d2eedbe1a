"""Parses a page with lexbor, through Resiliparse."""

from typing import TYPE_CHECKING, Any

import numpy as np

from corpusmill.text.web import formulas
from corpusmill.text.web.blocks import FLAGS, Page, cut_into_blocks
from corpusmill.text.web.limits import BYTES_PER_STEP, MAX_DEPTH, MAX_STEPS, excess
from corpusmill.text.web.vocabulary import FORMULA, RAW_LISTING, count_tags

if TYPE_CHECKING:
    from resiliparse.parse.html import HTMLTree


def parse(page: str, encoded: bytes) -> "HTMLTree | str":
    """The tree, or the limit that the page breaks."""
    from resiliparse.parse.html import HTMLTree

    if reason := excess(encoded):
        return reason
    tree = HTMLTree.parse(page)
    # The parser ignores end tags that are out of place, so the tree can be deeper than its tags look.
    tags = count_tags(np.frombuffer(encoded, np.uint8))[1]
    depth = min(MAX_DEPTH, 2 * MAX_STEPS // max(tags + len(page) // BYTES_PER_STEP, 1))
    if tags > depth and tree.body and tree.body.query_selector(">".join("*" * (depth + 3))):
        return "too_deep" if depth == MAX_DEPTH else "too_complex"
    return tree


def _spell_out(tree: Any, body: formulas.Node, has_scripts: bool) -> None:
    """Replaces formulas, images of emoji and obsolete listings by text."""
    pending = [body]
    while pending:
        for node in formulas.children_of(parent := pending.pop()):
            text = formulas.as_latex(node, has_scripts)
            if node.tag == "img" and {"emoji", "wp-smiley"} & set(node.getattr("class", "").split()):
                text = node.getattr("alt", "")
            if text is not None:
                parent.replace_child(tree.create_text_node(text), node)
            elif node.tag in ("xmp", "plaintext"):
                listing = tree.create_element("pre")
                listing.text = node.text
                parent.replace_child(listing, node)
            else:
                pending.append(node)


def blocks_of(tree: "HTMLTree") -> Page:
    """It may change the tree."""
    if (body := tree.body) is None:
        return cut_into_blocks("<body></body>")
    page = cut_into_blocks(body.html)
    has_scripts = b'"math/tex' in page.source
    # A walk from Python takes longer than all the rest, so only the pages that need one get it.
    if has_scripts or (page.elements[:, FLAGS] & (FORMULA | RAW_LISTING)).any():
        _spell_out(tree, body, has_scripts)
        return cut_into_blocks(body.html)
    return page
