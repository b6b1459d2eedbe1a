"""Records a takedown, publishes the sets without its documents, and on request deletes what still holds them."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from corpusmill.engine.cleaning import Freed, clean, published_in
from corpusmill.engine.forgetting.examples import Examples
from corpusmill.engine.forgetting.finding import Document, copies_in, named_documents, texts_of
from corpusmill.engine.forgetting.published import Published
from corpusmill.engine.forgetting.republishing import republish
from corpusmill.engine.forgetting.unpublished import dropped_documents
from corpusmill.errors import UserError
from corpusmill.formats.readers import reader_for
from corpusmill.formats.source_trees import programming_language
from corpusmill.report.files import REPORT
from corpusmill.stages.shared.forgotten import FORGOTTEN, Takedowns, record, recorded
from corpusmill.store import catalogue
from corpusmill.store.folder import Folder
from corpusmill.store.leases import turn
from corpusmill.text.urls import page_of


@dataclass
class Outcome:
    unmatched: list[str]
    """The ids or URLs that no document of the output has."""
    unread_inputs: list[str]
    published: dict[str, int] = field(default_factory=dict)
    """Each new set, and how many documents were taken out for it."""
    holders: list[str] = field(default_factory=list)
    """The older sets that hold any of the text."""
    purged: list[Freed] = field(default_factory=list)


@dataclass
class _Search:
    texts: list[Takedowns] = field(default_factory=list)
    matched: set[str] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)
    kept: dict[str, list[Document]] = field(default_factory=dict)
    dropped_ids: dict[str, set[str]] = field(default_factory=dict)
    """These two are by data set."""

    def unmatched(self, ids: Sequence[str], urls: Sequence[str]) -> list[str]:
        pages = set(map(page_of, self.matched))
        return [*(id for id in ids if id not in self.matched), *(url for url in urls if page_of(url) not in pages)]


def _is_a_position(id: str) -> bool:
    """`FILE:POSITION` passes to another document as soon as the file is edited."""
    file, _, position = id.rpartition(":")
    return position.isdigit() and bool(reader_for(file) or programming_language(file))


def _search(names: Mapping[Published, Takedowns], examples: Examples) -> _Search:
    search = _Search()
    for dataset, own in names.items():
        search.kept[dataset.name], matched = named_documents(dataset, own)
        dropped = dropped_documents(dataset, own)
        for text in dropped.beginnings:
            examples.look_for(text)
        search.dropped_ids[dataset.name] = dropped.ids
        search.texts += [texts_of(dataset, search.kept[dataset.name]), *dropped.texts]
        search.matched |= matched | dropped.matched
        search.failures += filter(None, [dropped.failure])
    return search


def _purge(output: Folder, holders: Sequence[str], force: bool) -> list[Freed]:
    """All work files go, since any of them may hold the text. Their folders are known only from the sets' reports."""
    freed = clean(output.location, None, everything=True, dry_run=False, force=force)
    for name in holders:
        sizes = output.sizes(name)
        # Without its report a set is an unfinished one, which `clean` deletes if this is stopped.
        output.delete(f"{name}/{REPORT}")
        output.delete_folder(name)
        freed.append(Freed(f"{output.location}/{name}", len(sizes), sum(sizes.values())))
    return freed


def forget(location: str, ids: Sequence[str], urls: Sequence[str], *, purge: bool, force: bool) -> Outcome:
    output = Folder(location)
    if not catalogue.latest(output):
        raise UserError(f"Nothing is published in {location}. Give the folder that holds latest.json.")
    with turn(output, "publishers", f"forget-{uuid.uuid4().hex}"):
        datasets = [Published(output, name) for name in sorted(published_in(output))]
        current, examples = {entry.dataset for entry in catalogue.entries(output)}, Examples(datasets)
        # So a position names a document only in the current sets, and only that document's text is remembered.
        lasting, now = (
            Takedowns.of_names([id for id in ids if not _is_a_position(id)], urls),
            Takedowns.of_names(ids, urls),
        )
        search = _search({one: now if one.name in current else lasting for one in datasets}, examples)
        if len((new := Takedowns.joined([lasting, *search.texts])).table):
            record(output, new)
        takedowns, found = recorded([output]), {}
        for dataset in datasets:
            documents = {one.place: one for one in (*search.kept[dataset.name], *copies_in(dataset, takedowns))}
            own_ids = {one.about["id"] for one in documents.values()} | search.dropped_ids[dataset.name]
            found[dataset] = list(documents.values()), own_ids
            examples.look_for_those_of(dataset.name, own_ids)
            for document in documents.values():
                examples.look_for(document.beginning)
        outcome = Outcome(search.unmatched(ids, urls), list(dict.fromkeys(search.failures)))
        # An earlier takedown may have replaced a set for its examples alone, which no hash would find.
        replaced = {one.report[FORGOTTEN]["from"] for one in datasets if FORGOTTEN in one.report} - current
        for dataset, (held, own_ids) in found.items():
            if (new_examples := examples.without_them(dataset.name)) or held or dataset.name in replaced:
                outcome.holders.append(dataset.name)
                if dataset.name in current:
                    outcome.published[republish(output, dataset, held, own_ids, new_examples)] = len(held)
    outcome.purged = _purge(output, outcome.holders, force) if purge else []
    return outcome
