"""Which documents of a data set are taken down: those that are named, and all copies of their texts.

A set's index has the hashes of its texts as they were ingested, and shares only the id with its documents. Where an id
is repeated, the texts tell which row of the index belongs to which document.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.engine.forgetting.published import Published, rows_with
from corpusmill.recipe.added_signals import MESSAGES
from corpusmill.report.excerpts import READ_CHARACTERS
from corpusmill.stages.shared.forgotten import Takedowns, threshold_of
from corpusmill.stages.shared.signatures import sign, signature_matrix
from corpusmill.text.turns import SEPARATOR, TURNS_TYPE

Place = tuple[str, int]
"""A file of a data set, and a row in it."""
_ABOUT = ("id", "source_file", "source_position", "source_name")


@dataclass(frozen=True)
class Document:
    place: Place
    about: dict[str, Any]
    beginning: str
    """Of its text, as much as an example may quote."""
    in_index: Place
    hashes: pa.Table
    """Its row of the index."""


def _turns(documents: pa.Table) -> pa.Array | None:
    """Where `messages` holds chats, and is no field of the input's own."""

    def of(text: str, messages: Any) -> list[dict[str, Any]] | None:
        with suppress(ValueError, TypeError, KeyError):
            messages = json.loads(messages) if isinstance(messages, str) else messages
            if SEPARATOR.join(one["content"] for one in messages) == text:
                return [{"role": str(one["role"]), "size": len(one["content"].encode())} for one in messages]
        return None

    if MESSAGES not in documents.column_names:
        return None
    return pa.array(list(map(of, documents["text"].to_pylist(), documents[MESSAGES].to_pylist())), TURNS_TYPE)


def documents_with(dataset: Published, ids: set[str]) -> list[Document]:
    indexed: dict[str, list[tuple[Place, pa.Table]]] = defaultdict(list)
    for name in dataset.index["files"] if ids else ():
        if len(rows := rows_with(dataset.folder.read_table(name, ["id"])["id"], ids)):
            table = dataset.folder.read_table(name)
            for row in rows.tolist():
                indexed[table["id"][row].as_py()].append(((name, row), table.take([row])))
    found = []
    for name in dataset.folder.names("documents") if indexed else ():
        if not len(rows := rows_with(dataset.documents(name, ["id"])["id"], ids)):
            continue
        table = dataset.documents(name, [*_ABOUT[: 3 + bool(dataset.recipe.sources)], "text", MESSAGES]).take(rows)
        signatures = signature_matrix(sign(table["text"].combine_chunks(), _turns(table), dataset.folds))
        for row, about, signature in zip(rows.tolist(), table.to_pylist(), signatures, strict=True):
            beginning = about.pop("text")[: 2 * READ_CHARACTERS]
            about.pop(MESSAGES, None)
            candidates = indexed[about["id"]]
            closest = int(np.argmax([(signature_matrix(hashes)[0] == signature).sum() for _, hashes in candidates]))
            found.append(Document((name, row), about, beginning, *candidates.pop(closest)))
    return found


def named_documents(dataset: Published, names: Takedowns) -> tuple[list[Document], set[str]]:
    """The kept documents whose id or URL is listed, and those ids and URLs."""
    places, ids, matched = set(), set(), set()
    for name in dataset.folder.names("documents"):
        for own_ids, urls in dataset.ids_and_urls(name):
            for row in np.flatnonzero(names.names(own_ids, urls)).tolist():
                places.add((name, row))
                ids.add(own_ids[row])
                matched |= {own_ids[row], urls[row] or own_ids[row]}
    return [document for document in documents_with(dataset, ids) if document.place in places], matched


def copies_in(dataset: Published, takedowns: Takedowns) -> list[Document]:
    places, ids = set(), set()
    for name in dataset.index["files"]:
        table = dataset.folder.read_table(name)
        rows = np.flatnonzero(takedowns.copies(table, threshold_of(dataset.recipe), dataset.folds))
        places |= {(name, row) for row in rows.tolist()}
        ids |= set(table["id"].take(rows).to_pylist())
    return [document for document in documents_with(dataset, ids) if document.in_index in places]


def texts_of(dataset: Published, documents: Sequence[Document]) -> Takedowns:
    return Takedowns.joined(Takedowns.of_texts(document.hashes, dataset.folds) for document in documents)
