"""The LaTeX of a formula, however the page holds it."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

Node = Any
"""Resiliparse's own types give a node none of an element's methods."""

# Each holds a formula both as data and as a drawing.
_WRAPPERS = {"katex-display", "katex", "mwe-math-element"}
_MATHJAX_DRAWINGS = {"MathJax", "MathJax_Preview", "MathJax_Display", "MathJax_SVG", "MathJax_CHTML", "MathJax_MathML"}
_IMAGES = {"latex", "tex", "math"}
_TEMPLATES = {
    "msup": "{0}^{1}",
    "msub": "{0}_{1}",
    "msubsup": "{0}_{1}^{2}",
    "munder": "{0}_{1}",
    "munderover": "{0}_{1}^{2}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "mfrac": r"\frac{{{0}}}{{{1}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
}
_DEEPEST = 100


def children_of(node: Node) -> Iterator[Node]:
    """Resiliparse's own lists of nodes take quadratic time to read."""
    child = node.first_element_child
    while child is not None:
        following = child.next_element
        yield child
        child = following


def _from_mathml(node: Node, depth: int = 0) -> str:
    tag = node.tag
    if tag.startswith("annotation") or tag == "mphantom":
        return ""
    if tag == "mspace":
        return r"\ "
    if depth > _DEEPEST or not (children := list(children_of(node))):
        text = re.sub("[\u2061-\u2064]", "", node.text).strip()
        return rf"\text{{{text}}}" if tag == "mtext" and text else re.sub(r"([{}%#&$])", r"\\\1", text)
    parts = [_from_mathml(child, depth + 1) for child in children]
    if (template := _TEMPLATES.get(tag)) and len(parts) >= 2 + ("{2}" in template):
        is_script = "\\" not in template
        return template.format(*(f"{{{part}}}" if is_script and len(part) != 1 else part for part in parts))
    if tag == "mtable":
        return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
    if tag == "mfenced":
        return f"{node.getattr('open', '(')}{','.join(parts)}{node.getattr('close', ')')}"
    joined = (" & " if tag == "mtr" else "").join(parts)
    return rf"\sqrt{{{joined}}}" if tag == "msqrt" else joined


def _latex(node: Node) -> str:
    if node.tag == "script":
        return str(node.text)
    if node.tag == "img":
        return str(node.getattr("alt", ""))
    if annotation := node.query_selector('annotation[encoding="application/x-tex"]'):
        return str(annotation.text)
    if math := node if node.tag == "math" else node.query_selector("math"):
        return str(math.getattr("alttext") or _from_mathml(math))
    if source := node.query_selector("[data-latex], img[alt]"):
        return str(source.getattr("data-latex") or source.getattr("alt"))
    return ""


def _is_displayed(node: Node) -> bool:
    return (
        node.getattr("display") in ("block", "true")
        or "mode=display" in node.getattr("type", "")
        or "katex-display" in node.getattr("class", "")
        or (node.tag != "math" and node.query_selector('math[display="block"]') is not None)
    )


def _without_style(latex: str) -> str:
    """Wikipedia wraps each formula in a group that only sets its size."""
    if not (found := re.fullmatch(r"\{\\(?:display|text)style (.*)\}", latex)):
        return latex
    depths = accumulate(1 if brace == "{" else -1 for brace in re.findall(r"(?<!\\)[{}]", found[1]))
    return found[1] if min(depths, default=0) >= 0 else latex


def as_latex(node: Node, has_scripts: bool) -> str | None:
    """None if it is no formula, and empty if it only draws one. `has_scripts`: the page has MathJax's scripts."""
    tag, classes = node.tag, set(node.getattr("class", "").split())
    if has_scripts and classes & _MATHJAX_DRAWINGS:
        return ""
    is_formula = tag in ("math", "mjx-container") or classes & (
        _IMAGES if tag == "img" else _WRAPPERS | _MATHJAX_DRAWINGS
    )
    if not (is_formula or (tag == "script" and node.getattr("type", "").startswith("math/tex"))):
        return None
    latex = _latex(node)
    latex = _without_style(" ".join(re.sub(r"(?<!\\)%.*\n", " ", latex).split())).strip("$ ")
    if not latex:
        return "" if "MathJax_Preview" in classes else None
    return f" $${latex}$$ " if _is_displayed(node) else f"${latex}$"
