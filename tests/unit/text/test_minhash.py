import re

import numpy as np
import pyarrow as pa
from datasketch import MinHash
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.text import minhash
from corpusmill.text.arrays import buffers
from corpusmill.text.characters import tables
from corpusmill.text.lsh import components, rows_per_band
from tests.support.data import ARTICLES


def shingles(text):
    data, offsets = buffers(pa.array([text]))
    return minhash.shingle_hashes(data, offsets[0], offsets[1], *tables()).tolist()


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


def test_bands_at_the_default_threshold_are_14_by_8():
    assert (minhash.PERMUTATIONS // rows_per_band(0.8), rows_per_band(0.8)) == (14, 8)


def test_components_are_named_by_their_lowest_node():
    nodes, lowest = components(np.array([9, 7, 5, 20]), np.array([7, 5, 3, 30]))
    assert dict(zip(nodes.tolist(), lowest.tolist(), strict=True)) == {3: 3, 5: 3, 7: 3, 9: 3, 20: 20, 30: 20}
