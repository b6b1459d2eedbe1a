"""Signals of a chat's turns. They are null for a document that is no chat."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.recipe.signals import CHAT_SIGNALS
from corpusmill.text.arrays import is_blank

_MAY_FOLLOW = {
    "": ("system", "user"),
    "system": ("system", "user"),
    "user": ("assistant",),
    "assistant": ("user", "tool"),
    "tool": ("tool", "assistant"),
}


def measure_chats(messages: pa.Array) -> pa.Table:
    rows, (roles, contents) = np.asarray(pc.list_parent_indices(messages)), messages.flatten().flatten()
    before = pc.if_else(np.diff(rows, prepend=-1) != 0, "", roles.take(np.maximum(np.arange(len(rows)) - 1, 0)))
    allowed = pa.array([f"{first} {second}" for first, seconds in _MAY_FOLLOW.items() for second in seconds])
    is_in_place = np.asarray(pc.is_in(pc.binary_join_element_wise(before, roles, " "), allowed))
    counted = np.ones(len(rows)), np.asarray(pc.equal(roles, "assistant")), is_blank(contents), ~is_in_place
    is_plain = np.asarray(messages.is_null())
    counts = [pa.array(np.bincount(rows, one, len(messages)).astype(np.int64), mask=is_plain) for one in counted]
    return pa.table(counts, names=CHAT_SIGNALS)
