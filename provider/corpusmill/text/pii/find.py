"""Runs the finders over a batch of texts."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import re2

from corpusmill.recipe.signals import PERSON, pii_kinds, pii_signal
from corpusmill.text.arrays import Array
from corpusmill.text.edits import REPLACEMENTS, edits_column
from corpusmill.text.pii import emails, identifiers, national_ids, phones, secrets, sieves
from corpusmill.text.pii.candidate import CONTEXT_BYTES, PLAIN, Candidate, Span
from corpusmill.text.pii.digit_groups import DigitGroups

# Where two overlap, the earlier entry names the span: digits in an IBAN are not a phone number.
_FINDERS = {
    "SECRET": secrets.SECRET,
    "EMAIL_ADDRESS": emails.EMAIL_ADDRESS,
    "IBAN_CODE": identifiers.IBAN_CODE,
    "NATIONAL_ID": national_ids.NATIONAL_ID,
    "CREDIT_CARD": identifiers.CREDIT_CARD,
    "IP_ADDRESS": identifiers.IP_ADDRESS,
    "US_SSN": identifiers.US_SSN,
    "PHONE_NUMBER": phones.PHONE_NUMBER,
}
_SIEVES = {
    "CREDIT_CARD": sieves.cards,
    "IP_ADDRESS": sieves.ip_addresses,
    "US_SSN": sieves.social_security_numbers,
    "PHONE_NUMBER": sieves.phone_numbers,
}
# Joins a batch into one buffer to scan. No pattern matches it, and context ends at it.
_SEPARATOR = b"\0"
_BREAKS = (b" ", b"\n", b"\t", b",", _SEPARATOR)


@cache
def _prefilter(entity: str) -> Any:
    # With less memory for its automaton, RE2 falls back on a search that is fifty times slower.
    options = re2.Options()
    options.max_mem, options.never_capture = 64 << 20, True
    return re2.compile(_FINDERS[entity].pattern.encode(), options)


def _judge(entity: str, joined: bytes, start: int, end: int, language: str) -> tuple[int, int] | None:
    before = joined[max(start - CONTEXT_BYTES, 0) : start].rpartition(_SEPARATOR)[2]
    after = joined[end : end + CONTEXT_BYTES].partition(_SEPARATOR)[0]
    text = joined[start:end].decode()
    candidate = Candidate(
        text.translate(PLAIN), before.decode(errors="ignore"), after.decode(errors="ignore"), language
    )
    found = _FINDERS[entity].judge(candidate)
    return found and (start + len(text[: found[0]].encode()), start + len(text[: found[1]].encode()))


def _scan(
    entity: str, joined: bytes, language: str, at: int, stretches: Iterable[Span], patience: float
) -> Generator[Span, None, int]:
    """The finds that start in the stretches. Returns where it gave up, after more false candidates than `patience`."""
    looked = at
    for first, last in stretches:
        # A scan from the start would also come to the place after a break, and find the same windows from there.
        at = max(at, *(joined.rfind(one, max(at, looked), first) + 1 for one in _BREAKS))
        looked = first
        while at < last:
            if not (match := _prefilter(entity).search(joined, at)):
                return len(joined)
            start, end = match.span()
            if start >= last:
                at = start
            elif end > first and (found := _judge(entity, joined, start, end, language)):
                at = found[1]
                yield found
            else:
                # In a row of numbers, the real one may begin at any of them.
                at = joined.find(b" ", start, end) + 1 or end
                if (patience := patience - 1) < 0:
                    return at
    return len(joined)


def _patience(size: int) -> float:
    """Judging so many candidates costs about as much as sieving the text, which prose therefore never pays for."""
    return 10 + size / 2000


def _spans(entity: str, joined: bytes, digit_groups: Callable[[], DigitGroups], language: str) -> Iterator[Span]:
    patience = _patience(len(joined)) if entity in _SIEVES else math.inf
    at = yield from _scan(entity, joined, language, 0, [(0, len(joined))], patience)
    if at < len(joined):
        groups = digit_groups()
        chosen = _SIEVES[entity](groups) | groups.is_doubtful
        stretches = zip(groups.starts[chosen].tolist(), groups.ends[chosen].tolist(), strict=True)
        yield from _scan(entity, joined, language, at, stretches, math.inf)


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
    found, groups = [], cache(partial(DigitGroups, joined))
    for entity in (entity for entity in _FINDERS if entity in entities):
        for start, end in _spans(entity, joined, groups, language):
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
        for entity in pii_kinds(entities)
    }
    edits = edits_column(len(texts), rows, starts - firsts[rows], ends - firsts[rows], kinds)
    return pa.table({"pii_count": np.bincount(rows, minlength=len(texts)), **counts, "edits": edits})
