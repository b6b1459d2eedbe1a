"""Runs the finders over a batch of texts."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import re2

from corpusmill.recipe.signals import PERSON, PII_KINDS, pii_signal
from corpusmill.text.arrays import Array
from corpusmill.text.edits import REPLACEMENTS, edits_column
from corpusmill.text.pii import identifiers, phones
from corpusmill.text.pii.candidate import CONTEXT_BYTES, PLAIN, Candidate

# Where two overlap, the earlier entry names the span: digits in an IBAN are not a phone number.
_FINDERS = {
    "EMAIL_ADDRESS": identifiers.EMAIL_ADDRESS,
    "IBAN_CODE": identifiers.IBAN_CODE,
    "CREDIT_CARD": identifiers.CREDIT_CARD,
    "IP_ADDRESS": identifiers.IP_ADDRESS,
    "US_SSN": identifiers.US_SSN,
    "PHONE_NUMBER": phones.PHONE_NUMBER,
}
# Joins a batch into one buffer to scan. No pattern matches it, and context ends at it.
_SEPARATOR = b"\0"


@cache
def _prefilter(entity: str) -> Any:
    return re2.compile(_FINDERS[entity].pattern.encode())


def _spans(entity: str, joined: bytes, language: str) -> Iterator[tuple[int, int]]:
    at = 0
    while match := _prefilter(entity).search(joined, at):
        start, end = match.span()
        before = joined[max(start - CONTEXT_BYTES, 0) : start].rpartition(_SEPARATOR)[2]
        after = joined[end : end + CONTEXT_BYTES].partition(_SEPARATOR)[0]
        text = joined[start:end].decode()
        candidate = Candidate(
            text.translate(PLAIN), before.decode(errors="ignore"), after.decode(errors="ignore"), language
        )
        if found := _FINDERS[entity].judge(candidate):
            at = start + len(text[: found[1]].encode())
            yield start + len(text[: found[0]].encode()), at
        else:
            # In a row of numbers, the real one may begin at any of them.
            at = joined.find(b" ", start, end) + 1 or end


def _untaken(joined: bytes, taken: Array, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A model may run a name on into the address beside it. What is left of the name must still go."""
    edges = start + np.flatnonzero(np.diff(taken[start:end], prepend=True, append=True))
    for first, last in edges.reshape(-1, 2).tolist():
        part = joined[first:last]
        if any(map(str.isalpha, part.decode())):
            yield last - len(part.lstrip()), first + len(part.rstrip())


def find_pii(
    texts: pa.Array,
    entities: Sequence[str],
    language: str,
    find_names: Callable[[str], Iterator[tuple[int, int]]] | None = None,
) -> pa.Table:
    """Counts by kind, and an `edits` column that would replace each find with its kind."""
    documents = texts.cast(pa.large_binary()).to_pylist()
    joined = _SEPARATOR.join(documents)
    firsts = np.cumsum([0, *(len(document) + len(_SEPARATOR) for document in documents)])
    taken = np.zeros(len(joined), np.bool_)
    found = []
    for entity in (entity for entity in _FINDERS if entity in entities):
        for start, end in _spans(entity, joined, language):
            if not taken[start:end].any():
                taken[start:end] = True
                found.append((start, end, REPLACEMENTS.index(f"<{entity}>")))
    if find_names:
        entities = [*entities, PERSON]
        for first, document in zip(firsts.tolist(), documents, strict=False):
            for start, end in find_names(document.decode()):
                parts = _untaken(joined, taken, first + start, first + end)
                found += [(*part, REPLACEMENTS.index(f"<{PERSON}>")) for part in parts]
    starts, ends, kinds = np.array(sorted(found), np.int64).reshape(-1, 3).T
    rows = np.searchsorted(firsts, starts, side="right") - 1
    counts = {
        pii_signal(entity): np.bincount(rows[kinds == REPLACEMENTS.index(f"<{entity}>")], minlength=len(texts))
        if entity in entities
        else pa.nulls(len(texts), pa.int64())
        for entity in PII_KINDS
    }
    edits = edits_column(len(texts), rows, starts - firsts[rows], ends - firsts[rows], kinds)
    return pa.table({"pii_count": np.bincount(rows, minlength=len(texts)), **counts, "edits": edits})
