"""Publishes a data set again without some documents, under a new name."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from corpusmill.engine.forgetting.finding import Document
from corpusmill.engine.forgetting.published import Published
from corpusmill.engine.forgetting.rewriting import Removed, changes, language_of
from corpusmill.errors import UserError
from corpusmill.report import integrity
from corpusmill.report.files import EXAMPLES, PAGE, REPORT, parse_examples
from corpusmill.report.page import Curation, render
from corpusmill.runtime.pieces import fingerprint
from corpusmill.stages.graph import REASONS
from corpusmill.stages.shared.forgotten import FORGOTTEN
from corpusmill.store import catalogue
from corpusmill.store.folder import File, Folder


def _count_out(counted: dict[str, Any], documents: Sequence[Document], removed: Removed) -> None:
    """Of the whole report, or of its part about one source."""
    if not documents:
        return
    counted["documents"]["kept"] -= len(documents)
    counted["documents"]["dropped"] += len(documents)
    if not any(row["reason"] == FORGOTTEN for row in counted["removed"]):
        counted["removed"].append({"stage": "split", "reason": FORGOTTEN, "documents": 0})
    next(row for row in counted["removed"] if row["reason"] == FORGOTTEN)["documents"] += len(documents)
    languages = {row["language"]: row for row in counted["languages"]}
    for document in documents:
        languages[language_of(document)]["documents"] -= 1
        for total in (counted, languages[language_of(document)]) if removed.tokens else ():
            total["tokens"] -= removed.tokens[document.place]
    counted["languages"] = [row for row in counted["languages"] if row["documents"]]


def _report(dataset: Published, documents: Sequence[Document], ids: set[str], removed: Removed) -> dict[str, Any]:
    report = deepcopy({key: value for key, value in dataset.report.items() if key != "checksums"})
    _count_out(report, documents, removed)
    for source in report.get("sources", ()):
        _count_out(source, [one for one in documents if one.about["source_name"] == source["name"]], removed)
    for (split, name, what), count in removed.from_mix.items():
        report["mix"][split][what] -= count
        for row in (row for row in report["mix"]["sources"] if row["source_name"] == name and what != "sequences"):
            row[f"{split}_{what}"] -= count
    for other in (other for signal in report["signals"] for other in signal["other_bounds"]):
        other["kept"] -= len(documents)
    report["largest_clusters"] = [row for row in report["largest_clusters"] if row["id"] not in ids]
    earlier = report.get(FORGOTTEN, {}).get("documents", 0)
    return report | {
        FORGOTTEN: {"documents": earlier + len(documents), "from": dataset.name, "run_ended": dataset.run_ended}
    }


def _point_at(output: Folder, old: str, new: str, is_empty: bool) -> None:
    if not catalogue.is_kept(output):
        catalogue.point_at(output, new)
        return
    for entry in (entry for entry in catalogue.entries(output) if entry.dataset == old):
        catalogue.enter(output, replace(entry, dataset=new, is_empty=is_empty))


def republish(
    output: Folder, dataset: Published, documents: Sequence[Document], ids: set[str], new_examples: bytes | None
) -> str:
    """Returns the new set's name. The same takedown gives the same name, so a stopped one is simply done again."""
    if faults := integrity.verify(dataset.folder).faults:
        file, fault = next(iter(faults.items()))
        raise UserError(
            f"{dataset.folder.location}/{file} {fault}. Run the recipe again, which now leaves the documents out."
        )
    taken_out = sorted(one.place for one in documents), sorted(ids), (new_examples or b"").decode()
    name = f"datasets/{fingerprint(dataset.name, taken_out)[:16]}"
    new, removed, written = Folder(f"{output.location}/{name}"), Removed(), dict[str, File | None]()
    for file, content in changes(dataset, documents, new_examples, removed):
        written[file] = None if content is None else File.of(file, content)
        if content is not None:
            new.write(file, content)
    listed = (
        {one.name: one for one in integrity.listed_files(dataset.folder, dataset.report) or ()}
        if "checksums" in dataset.report
        else {}
    )
    for file in set(dataset.folder.names("")) - {REPORT, PAGE, integrity.CHECKSUMS, *written}:
        new.copy_from(dataset.folder, file, file)
        written[file] = listed.get(file) or new.measure(file)
    integrity.write_checksums(new, filter(None, written.values()))
    report, examples = _report(dataset, documents, ids, removed), new.read(EXAMPLES) if EXAMPLES in written else None
    page = render([Curation(report=report, dataset=new.location, examples=parse_examples(examples))], REASONS)
    integrity.write_report(new, report, page.encode())
    _point_at(output, dataset.name, name, not report["documents"]["kept"])
    return name
