import re
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from datasketch import MinHash
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.text import minhash
from corpusmill.text.arrays import buffers
from corpusmill.text.folding import folding_tables
from corpusmill.text.lsh import components, rows_per_band
from tests.support.data import ARTICLES


def shingles(text):
    data, offsets = buffers(pa.array([text]))
    return minhash.shingle_hashes(data, offsets[0], offsets[1], *folding_tables(True)).tolist()


@given(st.text() | st.sampled_from(list(ARTICLES.values())))
def test_the_kernel_equals_datasketch(text):
    expected = MinHash(minhash.PERMUTATIONS, seed=minhash.SEED, scheme=minhash.SCHEME, hashfunc=int)
    expected.update_batch(shingles(text))
    assert minhash.signatures(pa.array(["ahead", text])[1:])[0].tolist() == expected.hashvalues.tolist()


@given(st.text("aB1 ,\néЖ中のก"))
def test_shingles_follow_the_definition_of_a_word(text):
    found = re.findall("[中のก]|[aB1éЖ]+", text)
    assert shingles(text) == shingles(" ".join(found).lower())
    assert len(shingles(text)) == (max(len(found) - 4, 1) if found else 0)


@given(st.text("aZ3 éệﬁ한がｶ３Ａ㌀ΐ\u0301\u0323ำ\xa0"), st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]))
def test_every_normal_form_gives_the_same_shingles(text, form):
    text = f"A {text}".replace(" \u0301", "").replace(" \u0323", "")
    assert shingles(unicodedata.normalize(form, text)) == shingles(text)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a soft hy\xadphen and a zero\u200bwidth space", "a soft hyphen and a zerowidth space"),
        ("Acme™ tools - the best -- by far", "Acme tools, the best by far"),
        ("it is −3 or ＋４", "it is -3 or +4"),
        ("> Well-known **facts**!\n===\n+ one\n* two/three | four", "well known facts one two three four"),
    ],
)
def test_spelling_and_layout_change_nothing(one, other):
    assert shingles(one) == shingles(other)


@pytest.mark.parametrize(
    "texts",
    [
        ["It is +3.", "It is -3.", "It is 3.", "It is $3.", "It is 3%.", "It is ±3."],
        [f"if a {sign} b: return a" for sign in ("<", ">", "<=", "==", "!=", "≠", "+", "-", "*", "/", "&&")],
        ["气温是-3度", "气温是3度"],
        ["y = -x", "y = x", "y = -$5", "y = $5", "y = a*b", "y = a/b", "y = !(a)", "y = (a)"],
        ["< 5 mg daily", "> 5 mg daily"],
        ["It is 10² m", "It is 102 m", "It is 10^2 m"],
        ["I like C", "I like C++", "I like C#", "I like C 👍", "I like C 👎"],
    ],
)
def test_signs_that_change_the_meaning_count(texts):
    assert len({tuple(shingles(text)) for text in texts}) == len(texts)


def test_bands_at_the_default_threshold_are_14_by_8():
    assert (minhash.PERMUTATIONS // rows_per_band(0.8), rows_per_band(0.8)) == (14, 8)


def test_components_are_named_by_their_lowest_node():
    nodes, lowest = components(np.array([9, 7, 5, 20]), np.array([7, 5, 3, 30]))
    assert dict(zip(nodes.tolist(), lowest.tolist(), strict=True)) == {3: 3, 5: 3, 7: 3, 9: 3, 20: 20, 30: 20}
