"""Packs documents into sequences of a limited length, without padding, and moves none far from its place.

A document that is longer than a sequence has to be cut anyway, so it starts in whatever room is left. A shorter one is
cut only if the file would otherwise waste too much, and a chat that fits a sequence never is.
"""

from bisect import bisect_left, bisect_right, insort
from collections import deque

import numpy as np

from corpusmill.stages.shared.groups import Numbers

_MOST_WASTE = 0.008
_NEARLY_FULL = 0.002
"""Of a sequence. So little room is not worth a search."""


class _Waiting:
    """The next documents in the order, from which any may be taken."""

    def __init__(self, lengths: list[int], limit: int) -> None:
        self._lengths, self._limit = lengths, limit
        # A fiftieth of the file, so that the sources' shares in each stretch of the mix hardly move.
        self._reach = min(max(len(lengths) // 50, 16), 2000)
        self._is_taken, self._seen = [False] * len(lengths), 0
        self._short: list[tuple[int, int]] = []
        self.long: deque[int] = deque()
        self.oldest = 0
        self._look_ahead()

    def _look_ahead(self) -> None:
        while self.oldest < len(self._lengths) and self._is_taken[self.oldest]:
            self.oldest += 1
        while self._seen < min(self.oldest + self._reach, len(self._lengths)):
            if (length := self._lengths[self._seen]) > self._limit:
                self.long.append(self._seen)
            else:
                insort(self._short, (length, -self._seen))
            self._seen += 1

    def best_fit(self, room: int) -> int | None:
        at = bisect_right(self._short, (room, 0))
        return -self._short[at - 1][1] if at else None

    def take(self, document: int) -> None:
        if self._lengths[document] > self._limit:
            self.long.popleft()
        else:
            del self._short[bisect_left(self._short, (self._lengths[document], -document))]
        self._is_taken[document] = True
        self._look_ahead()


def _packed(lengths: list[int], limit: int, may_cut: list[bool], allowed_waste: float) -> tuple[list[int], list[int]]:
    waiting, slack = _Waiting(lengths, limit), int(limit * _NEARLY_FULL)
    order: list[int] = []
    sequences: list[int] = []
    room, wasted = limit, 0
    while (oldest := waiting.oldest) < len(lengths):
        best = waiting.best_fit(room)
        fills_it = best is not None and room < limit and room - lengths[best] <= slack
        if not fills_it and (lengths[oldest] <= room or lengths[oldest] > limit):
            chosen = oldest
        elif best is not None:
            chosen = best
        elif waiting.long and room > slack:
            chosen = waiting.long[0]
        elif may_cut[oldest] and wasted + room > allowed_waste * limit * (len(sequences) + 1):
            chosen = oldest
        else:
            sequences.append(limit - room)
            room, wasted = limit, wasted + room
            continue
        waiting.take(chosen)
        order.append(chosen)
        full, used = divmod(limit - room + lengths[chosen], limit)
        sequences += [limit] * full
        room = limit - used
    return order, sequences + [limit - room] * (room < limit)


def pack(lengths: Numbers, limit: int, is_chat: Numbers) -> tuple[Numbers, Numbers]:
    """The documents' new order, and the lengths of the sequences that their tokens then form."""
    order, sequences = _packed(lengths.tolist(), limit, [False] * len(lengths), 1)
    if lengths.sum() < (1 - _MOST_WASTE) * limit * len(sequences):
        # The last sequence is short in any case.
        tighter = _packed(lengths.tolist(), limit, (~is_chat).tolist(), max(_MOST_WASTE - limit / lengths.sum(), 0))
        order, sequences = tighter if len(tighter[1]) < len(sequences) else (order, sequences)
    return np.array(order), np.array(sequences)
