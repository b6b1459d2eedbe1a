from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusmill.runtime import selection
from corpusmill.store.work import WorkFolder


class Here:
    def __init__(self, work):
        self.work = work

    def compute(self, what, pieces):
        return [piece.step.function(self.work, piece.key, *piece.args) for piece in pieces]


# Few values with many zero bytes, so that keys share long prefixes and end as NumPy's strings do not.
HALVES = st.sampled_from([0, 1, 255, 256, 1 << 63, (1 << 64) - 1])


@settings(max_examples=25)
@given(st.sets(st.tuples(HALVES, HALVES), min_size=1), st.integers(0, 40))
def test_exactly_the_lowest_keys_are_chosen(tmp_path_factory, pairs, wanted):
    work, ordered = WorkFolder(str(tmp_path_factory.mktemp("work"))), np.array(sorted(pairs), np.uint64)
    keys = selection.keys_from(*ordered.T)
    files = [selection.write_keys(work, f"keys/{n}", keys[n::2].copy(), np.ones(len(keys[n::2]))) for n in (1, 0)]
    with mock.patch.multiple(selection, MOST_FETCHED_KEYS=2, DOCUMENTS_PER_PIECE=3):
        chosen = selection.lowest(Here(work), selection.Pool(files), wanted)
    assert chosen.holds(keys).tolist() == [row < wanted for row in range(len(keys))]
