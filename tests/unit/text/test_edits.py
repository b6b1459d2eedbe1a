import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.text.edits import REPLACEMENTS, apply_edits, edits_column

SPANS = st.lists(st.tuples(st.integers(0, 11), st.integers(1, 12), st.integers(0, 2)), max_size=4)


def one_by_one(text, spans):
    edited, at = "", 0
    for start, end, word in sorted(spans, key=lambda span: (span[0], -span[1])):
        if end > at:
            edited, at = edited + text[at:start] + REPLACEMENTS[word], end
    return edited + text[at:]


@given(st.lists(st.tuples(st.text("abcdef", max_size=12), SPANS), min_size=1))
def test_spans_that_touch_nest_or_overlap(cases):
    texts = [text for text, _ in cases]
    spans = [[span for span in own if span[0] < span[1] <= len(text)] for text, own in cases]
    flat = np.array([(row, *span) for row, own in enumerate(spans) for span in own], np.int64).reshape(-1, 4)
    edited = apply_edits(pa.array(["ahead", *texts, "behind"])[1:-1], [edits_column(len(texts), *flat.T)])
    assert edited.to_pylist() == list(map(one_by_one, texts, spans))
