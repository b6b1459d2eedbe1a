import html
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from resiliparse.parse.html import HTMLTree

from corpusmill.errors import UserError
from corpusmill.text.web.extraction import extract
from corpusmill.text.web.parsing import blocks_of
from corpusmill.text.web.rendering import plain
from tests.support.data import write_jsonl

FIRST = (
    "The harbour was built in the last century, and it has sheltered the town's fishing boats from every storm since."
)
LAST = "Visitors can walk along the pier on most days, though the council closes it whenever the wind is too strong."
MENU = "".join(
    f'<li class="menu-item"><a href="/{name}">{name}</a></li>' for name in ("Home", "News", "Sport", "About")
)
SITE = f"""<!doctype html><html><head><title>The harbour | Town news</title></head><body class="single">
<div class="cookie-banner"><p>We use cookies to improve your experience. By going on, you accept our privacy policy.</p>
<button>Accept</button></div><header class="site-header"><nav class="main-nav"><ul>{MENU}</ul></nav></header>
<main class="content">%s<div class="related-posts"><h3>More stories</h3><ul>
<li><a href="/1">The mayor opens a bridge over the river</a></li><li><a href="/2">A storm is on its way</a></li></ul>
</div></main><footer class="site-footer"><p>Copyright 2026 Town News. All rights reserved.</p></footer></html>"""
FRAMES = {"bare": "%s", "in a site": SITE}


@pytest.fixture(params=FRAMES)
def between(request):
    """What becomes of a fragment between two paragraphs of an article."""

    def text(fragment, markdown=False):
        page = FRAMES[request.param] % f"<article><p>{FIRST}</p>{fragment}<p>{LAST}</p></article>"
        found = extract(page, markdown=markdown)["text"]
        assert (found[: len(FIRST)], found[-len(LAST) :]) == (FIRST, LAST)
        return found[len(FIRST) : -len(LAST)].strip("\n")

    return text


SQUARE = "<msup><mi>x</mi><mn>2</mn></msup>"
ANNOTATED = f'<math><semantics>{SQUARE}<annotation encoding="application/x-tex">x^2</annotation></semantics></math>'


@pytest.mark.parametrize(
    ("fragment", "text"),
    [
        ("蘑菇<b>不</b>可以食用", "蘑菇不可以食用"),
        ("<span>1914</span><span>–</span><span>1918</span>", "1914–1918"),
        ("It opens at <time>nine</time> on Mondays", "It opens at nine on Mondays"),
        ('A book about <a rel="tag" href="/b">bees</a> for children', "A book about bees for children"),
        ('Press <button class="share">Save</button> and <label>wait</label>.', "Press Save and wait."),
        ("10<sup>7</sup> m<sup>-2</sup>, 2<sup>n+1</sup>, 2<sup>3</sup>4", "10^7 m^-2, 2^(n+1), 2^(3)4"),
        ("The 1<sup>st</sup> Acme<sup>®</sup><sup><a href=#n>[2]</a></sup> tool", "The 1st Acme®[2] tool"),
        ("H<sub>2</sub>O, x<sub>i</sub> and 101<sub>2</sub>", "H2O, x_i and 101_2"),
        (
            "log<sub>2</sub>8, 10<sup>−</sup><sup>7</sup>, 1<sup>1</sup>/<sub>2</sub> cups",
            "log_(2)8, 10^−7, 1 1/2 cups",
        ),
        ('It is <s>safe</s>deadly in <span class="gutter">the gutter</span>', "It is safe deadly in the gutter"),
        ('I <img class="emoji" alt="❤"> it, <b class="sr-only md:not-sr-only">not</b> you', "I ❤ it, not you"),
        (f'So <span class="MathJax"><nobr>x2</nobr><span><math>{SQUARE}</math></span></span>', "So $x^2$"),
        ("It costs <del>25</del><ins>15</ins>, or <s>30</s>20", "It costs 15, or 30 20"),
        ("<ruby>東京<rp>(</rp><rt>とうきょう</rt><rp>)</rp></ruby>の", "東京の"),
        ('a<span hidden>b</span> c<i style="color:red; display: none">d</i> e&shy;f', "a c ef"),
        ("1 &lt; 2 &amp;&amp; a<!-- b -->b<?php c ?><script><!--<script></script>--></script><br>c", "1 < 2 && ab\nc"),
        (f'So <math alttext="x^2">{SQUARE}</math> grows', "So $x^2$ grows"),
        (f"So <math><mfrac>{SQUARE}<msqrt><mn>10</mn></msqrt></mfrac></math>", r"So $\frac{x^2}{\sqrt{10}}$"),
        (f'So <span class="katex"><span>{ANNOTATED}</span><span class="katex-html">x2</span></span>.', "So $x^2$."),
        (
            'So <span class="MathJax_Preview">x2</span><span class="MathJax">x2</span>'
            '<script type="math/tex">x^2</script>',
            "So $x^2$",
        ),
        (
            f"So <mjx-container><svg></svg><mjx-assistive-mml><math>{SQUARE}</math>"
            "</mjx-assistive-mml></mjx-container>",
            "So $x^2$",
        ),
        (r'So \(x^2\) grows<script src="mathjax.js"></script>', "So $x^2$ grows"),
        (r'So <img class="latex" alt="x^2"> and \(y\)', r"So $x^2$ and \(y\)"),
    ],
)
def test_a_paragraph_keeps_its_meaning(between, fragment, text):
    assert between(f"<p>{fragment}</p>") == text


SAILING = "Sailors steer by the stars at night."
PARTS = "".join(f'<li><a href="/{part}">{part}</a></li>' for part in ("A hinge", "Two screws", "Glue"))


@pytest.mark.parametrize(
    ("fragment", "text"),
    [
        (
            f"<p>You will need these parts:</p><ul>{PARTS}</ul>",
            "You will need these parts:\n\n- A hinge\n- Two screws\n- Glue",
        ),
        (f'<section id="related-work"><h2>Related work</h2><p>{SAILING}</p></section>', f"Related work\n\n{SAILING}"),
        (f'<div id="navigation"><p>{SAILING}</p></div>', SAILING),
        (f"<noscript><p>{SAILING}</p></noscript><noscript>Please enable JavaScript.</noscript>", SAILING),
        (f'<math display="block">{SQUARE}</math>', "$$x^2$$"),
        (f'<aside class="admonition warning"><p>{SAILING}</p></aside>', SAILING),
        (
            f"<p>Ingredients:</p><ul>{PARTS.replace('<li>', '<li><p>')}</ul>",
            "Ingredients:\n\n- A hinge\n- Two screws\n- Glue",
        ),
        (f'<p>You may also like:</p><ul class="related-posts">{PARTS}</ul><p>Advertisement</p>', ""),
        ("<xmp>a <b> c</xmp>", "a <b> c"),
        ("<table><tr><th>Year<th>Boats<tr><td>1914<td>7</table>", "Year\tBoats\n1914\t7"),
        (
            "<aside><p>Subscribe to our newsletter, and never miss a story.</p></aside>"
            '<div class="ad">Advertisement</div>',
            "",
        ),
    ],
)
def test_a_text_has_no_holes(between, fragment, text):
    assert between(fragment) == text


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
@pytest.mark.parametrize(
    ("fragment", "ending"),
    [
        ("<p>Run this:</p><pre>make</pre>", "make"),
        (
            f'<section class="level2" id="related-work"><h2 id="comments">Related work</h2><p>{SAILING}</p></section>',
            SAILING,
        ),
        ("<p>The results are below.</p><table><tr><th>Year<th>Boats<tr><td>1914<td>7</table>", "1914\t7"),
        (f'<math display="block">{SQUARE}</math>', "$$x^2$$"),
    ],
)
def test_a_text_keeps_its_end(frame, fragment, ending):
    assert extract(frame % f"<article><p>{FIRST}</p><p>{LAST}</p>{fragment}</article>")["text"].endswith(ending)


def test_a_template_of_ids_alone_loses_its_footer():
    page = f'<div id="menu"><ul>{PARTS}</ul></div><p>{FIRST}</p><div id="footer">Copyright 2026 Town News.</div>'
    assert extract(page)["text"] == FIRST


@pytest.mark.parametrize(
    "tag", ["script", "style", "iframe", "noembed", "noframes", "template", "select", "textarea", "svg"]
)
def test_what_a_browser_does_not_show_as_text_is_left_out(between, tag):
    assert between(f"<p>Sailors steer <{tag}>.a {{ b }}</{tag}>by the stars at night.</p>") == SAILING


def test_a_post_whose_only_body_is_for_browsers_without_scripts():
    post = f'<div id="app"></div><noscript><div class="post"><p>{FIRST}</p><p>{LAST}</p></div></noscript>'
    assert extract(SITE % post)["text"] == f"{FIRST}\n\n{LAST}"


@pytest.mark.parametrize(
    ("fragment", "markdown"),
    [
        ("<h2>Tides</h2><p># of <code>a`b</code></p>", "## Tides\n\n\\# of `` a`b ``"),
        (
            '<ol start="3"><li>Moor<ul><li>Bow<li>Stern</ul><li><p>Pay</p><p>Go</p></ol>',
            "3. Moor\n   - Bow\n   - Stern\n4. Pay\n\n   Go",
        ),
        (
            '<pre><code class="language-python">def f():\n    <b>return</b> 1 &lt; 2\n\n\n  ```\n</code></pre>',
            "````python\ndef f():\n    return 1 < 2\n\n\n  ```\n````",
        ),
        ("<pre>\n<div>if a:</div><div>\tb</div></pre>", "```\nif a:\n\tb\n```"),
        (
            '<table><tr><td><th colspan="2">Tide<tr><th rowspan="2">May<td>a|b<td>2<tr><td><td>4</table>',
            "|  | Tide |  |\n| --- | --- | --- |\n| May | a\\|b | 2 |\n|  |  | 4 |",
        ),
        ("<ol reversed><li>Silver<blockquote>Close.</blockquote><li>Gold</ol>", "2. Silver\n\n   > Close.\n1. Gold"),
        ("<blockquote><p>All is well.<br>So far.</p></blockquote>", "> All is well.\n> So far."),
    ],
)
def test_markdown_keeps_the_structure(between, fragment, markdown):
    assert between(fragment, markdown=True) == markdown


INLINE = "a abbr b bdi cite code data dfn em font i ins kbd label mark q small span strong time u var x-own"
_words = st.text(st.characters(exclude_categories=("C", "Z")) | st.sampled_from(" \n\xa0<&\"'"), max_size=8)
_attributes = st.sampled_from(
    ["", ' class="share nav"', ' href="/" rel="tag"', " title='a\">b' x", ' ="y', ' id="footer"']
)
_inline = st.recursive(
    _words.map(lambda text: (html.escape(text), text)),
    lambda inner: st.builds(
        lambda tag, attributes, parts: (
            f"<{tag}{attributes}>{''.join(part[0] for part in parts)}</{tag}>",
            "".join(part[1] for part in parts),
        ),
        st.sampled_from(INLINE.split()),
        _attributes,
        st.lists(inner, max_size=4),
    ),
)


@given(st.lists(_inline, max_size=6), st.sampled_from(list(FRAMES.values())))
def test_within_a_kept_block_no_character_is_lost_or_moved(parts, frame):
    markup, text = ("".join(part[side] for part in parts) for side in (0, 1))
    found = extract(frame % f"<article><p>{FIRST} {markup} {LAST}</p></article>")["text"]
    assert found.split() == f"{FIRST} {text} {LAST}".split()


SOUP = [
    *'<>/"=&; a!-?\0é',
    *(
        f"<{one}>"
        for one in ["p", "/p", "b", "/b", "pre", "table", "td", "li", "sup", "/sup", "svg", "/svg", "template", "br"]
    ),
]
SOUP += ["<!--", "-->", "<script>", "</script>", "<style>", "<math>", "<plaintext>", "<frameset>", "<x y=", "<link>"]


@given(st.lists(st.sampled_from(SOUP), max_size=40).map("".join), st.booleans())
@example("<svg><style><style></style><link></link></style></svg>a", False)
def test_any_markup_gives_the_characters_that_the_parser_found(page, markdown):
    assert isinstance(extract(page, markdown=markdown)["text"], str)
    if (tree := HTMLTree.parse(page)).body and not re.search("<(svg|math|script|style|template|sup)", page):
        expected, blocks = "".join(tree.body.text.split()), blocks_of(tree)
        assert "".join("".join(plain(blocks.text_of(one)) for one in range(len(blocks.blocks))).split()) == expected


@pytest.mark.parametrize(
    ("markup", "fields"),
    [
        ("", {}),
        ('<meta property="article:published_time" content="2026-03-04T10:00:00+01:00">', {"published": "2026-03-04"}),
        ('<script type="application/ld+json">{"datePublished": "2026-03-04"}</script>', {"published": "2026-03-04"}),
        ('<article><time datetime="2026-03-04 10:00">Today</time></article>', {"published": "2026-03-04"}),
        ('<meta name="date" content="2026-19-39"><aside><article><time datetime="2020-01-01"></aside>', {}),
        (
            '<meta name="citation_date" content="2026/3/4"><figure><a rel="license" href="/by">',
            {"published": "2026-03-04"},
        ),
        (
            '<META NAME="Robots" content="noai"><meta name="ccbot" content="noindex">',
            {"robots": "noai, ccbot: noindex"},
        ),
        (
            '<a rel="license noopener" href="https://example.org/by/4.0/">CC</a>',
            {"license": "https://example.org/by/4.0/"},
        ),
    ],
)
def test_what_a_page_says_of_itself_becomes_fields(markup, fields):
    found = extract(f"<title>A title</title>{markup}")
    assert found == {"text": found["text"], "title": "A title", **fields}


def test_the_recipe_chooses_and_only_pages_are_read_again(mill):
    write_jsonl(mill.input / "b.jsonl", [FIRST])
    article = f"<article><h2>Tides</h2><p>{FIRST} It is 10<sup>3</sup> m long.</p><p>{LAST}</p></article>"
    (mill.input / "a.html").write_text(SITE % article)

    def text(**settings):
        return mill.curate(**settings).documents["a.html:1"]["text"]

    assert text() == f"Tides\n\n{FIRST} It is 10^3 m long.\n\n{LAST}"
    assert (text(html={"format": "markdown"}).startswith("## Tides\n"), mill.count("ingest")) == (True, 1)
    assert "It is 103 m long." in text(html={"extractor": "resiliparse"})
    assert text(preset="fineweb") == text(html={"extractor": "trafilatura"}) != text()
    with pytest.raises(UserError, match="resiliparse writes only text"):
        text(html={"extractor": "resiliparse", "format": "markdown"})
