"""Records a takedown, publishes the sets without its documents, and on request deletes what still holds them."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field

from corpusmill.engine.cleaning import Freed, clean, published_in
from corpusmill.engine.forgetting.finding import Document, copies_in, named_documents, texts_of
from corpusmill.engine.forgetting.published import Published, has_made_up_id
from corpusmill.engine.forgetting.republishing import republish
from corpusmill.engine.forgetting.rewriting import examples_without
from corpusmill.engine.forgetting.unpublished import dropped_documents
from corpusmill.errors import UserError
from corpusmill.report.files import REPORT
from corpusmill.stages.shared.forgotten import Takedowns, record, recorded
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
    made_up_ids: set[str] = field(default_factory=set)
    kept: dict[str, list[Document]] = field(default_factory=dict)
    dropped_ids: dict[str, set[str]] = field(default_factory=dict)
    """These two are by data set."""


def _unmatched(ids: Sequence[str], urls: Sequence[str], matched: set[str]) -> tuple[list[str], list[str]]:
    pages = set(map(page_of, matched))
    return [id for id in ids if id not in matched], [url for url in urls if page_of(url) not in pages]


def _search(datasets: Sequence[Published], ids: Sequence[str], urls: Sequence[str]) -> _Search:
    search = _Search()
    for dataset in datasets:
        search.kept[dataset.name], matched = named_documents(dataset, Takedowns.of_names(ids, urls))
        # Reading the input takes long, so it is done only for the URLs that no kept document has.
        dropped = dropped_documents(dataset, Takedowns.of_names(ids, _unmatched(ids, urls, matched)[1]))
        search.dropped_ids[dataset.name] = dropped.ids
        search.texts += [texts_of(dataset, search.kept[dataset.name]), *dropped.texts]
        search.matched |= matched | dropped.matched
        search.made_up_ids |= dropped.made_up_ids | {
            one.about["id"] for one in search.kept[dataset.name] if has_made_up_id(one.about)
        }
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
        search = _search(datasets, ids, urls)
        # A line's number passes to another document as soon as the input is edited, so only its text is remembered.
        names = Takedowns.of_names(set(ids) - search.made_up_ids, urls)
        record(output, Takedowns.joined([names, *search.texts]))
        takedowns, current = recorded([output]), {entry.dataset for entry in catalogue.entries(output)}
        outcome = Outcome(
            [name for own in _unmatched(ids, urls, search.matched) for name in own],
            list(dict.fromkeys(search.failures)),
        )
        for dataset in datasets:
            found = {one.place: one for one in (*search.kept[dataset.name], *copies_in(dataset, takedowns))}
            own_ids = {one.about["id"] for one in found.values()} | search.dropped_ids[dataset.name]
            if found or examples_without(dataset, own_ids):
                outcome.holders.append(dataset.name)
                if dataset.name in current:
                    outcome.published[republish(output, dataset, list(found.values()), own_ids)] = len(found)
    outcome.purged = _purge(output, outcome.holders, force) if purge else []
    return outcome
