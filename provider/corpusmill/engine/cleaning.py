"""Deleting the work files that no published data set was made of, and data sets that were never finished."""

import re
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pkgutil import walk_packages

from corpusmill import stages
from corpusmill.errors import CorpusmillError, UserError
from corpusmill.runtime import manifests, needs, row_cache, selection
from corpusmill.runtime.pieces import Step, key_of
from corpusmill.stages.label import answer_store
from corpusmill.store import leases, models
from corpusmill.store.files import stat
from corpusmill.store.folder import DRAFT, Folder, concurrently
from corpusmill.store.leases import Lease

# Release 0.1.0 wrote these, and no step of today has their names.
_FORMER_FOLDERS = ("exact_dedup", "fuzzy_dedup", "known_scores", "pii", "plan", "quality", "split", "toxicity")
_DATASET_FILE = re.compile(r"(datasets/[0-9a-f]{16})/.+")
_SUMMARIES = ("plan/", "exact_dedup/", "fuzzy_dedup/", "split/")
_RUN, _CLEAN = "runs", "cleaners"


@dataclass(frozen=True)
class Freed:
    location: str
    files: int
    size: int


def run_leases(run: str, output: Folder, work: Folder) -> list[Lease]:
    """Outputs may share a work folder, and the runs of one output may have several."""
    return [Lease(folder, _RUN, run) for folder in {one.location: one for one in (output, work)}.values()]


def wait_for_cleaners(held: Iterable[Lease], on_waiting: Callable[[], None]) -> None:
    for lease in held:
        while leases.holders(lease.folder, _CLEAN):
            on_waiting()
            time.sleep(2)


@contextmanager
def _alone(folders: Iterable[Folder], force: bool) -> Iterator[None]:
    with ExitStack() as stack:
        for folder in folders:
            lease = Lease(folder, _CLEAN, uuid.uuid4().hex)
            stack.callback(lease.release)
            stack.enter_context(lease.renewed(leases.SECONDS))
            if (runs := leases.holders(folder, _RUN)) and not force:
                raise CorpusmillError(
                    f"Nothing was deleted, because {', '.join(runs[:5])} may still be running in {folder.location}. "
                    "Try again later. If it has failed or was killed, and you will not resume it, add --force."
                )
        yield


def _published(files: Iterable[str]) -> set[str]:
    return {name.removesuffix("/report.json") for name in files if re.fullmatch(r"[^/]+/[^/]+/report\.json", name)}


def published_in(output: Folder) -> set[str]:
    """The names of all its finished data sets, current or not."""
    return _published(output.sizes("datasets"))


def _work_folders(output: Folder, published: Iterable[str]) -> set[str]:
    reports = concurrently(lambda dataset: output.read_json(f"{dataset}/report.json", "recipe"), published)
    return {report["recipe"]["work"] for report in reports if report and report["recipe"]["work"]}


def step_names() -> set[str]:
    modules = (import_module(found.name) for found in walk_packages(stages.__path__, f"{stages.__name__}."))
    return {
        value.name for module in (*modules, selection) for value in vars(module).values() if isinstance(value, Step)
    }


def _work_file() -> re.Pattern[str]:
    """A work folder may hold other things too, so nothing is touched that is not named as our files are."""
    folders = "|".join([*step_names(), *row_cache.FOLDERS, *_FORMER_FOLDERS, models.FOLDER, "published"])
    hash, nested = "[0-9a-f]{32}", f"{manifests.FOLDER}|{answer_store.FOLDER}"
    return re.compile(rf"(?:{folders})/(?:{hash}(?:\..+)?|\.{hash}{re.escape(DRAFT)})|(?:{nested})/{hash}/.+")


def _needed(work: Folder, files: Iterable[str]) -> set[str]:
    lists = defaultdict(list)
    for name in (name for name in files if name.endswith(needs.SUFFIX)):
        lists[key_of(name)].append(name.removesuffix(needs.SUFFIX))
    published = (key for key in lists if key.startswith("published/"))
    pending = [key for key in published if stat(f"{needs.read_needs(work, key)[0]}/report.json")]
    needed: set[str] = set()
    while pending:
        key = pending.pop()
        # A summary from before such lists were kept would outlive the files that it names.
        if key not in needed and (key in lists or not key.startswith(_SUMMARIES)):
            needed.add(key)
            pending += [one for name in lists.get(key, ()) for one in needs.read_needs(work, name)[1]]
    return needed


def _unneeded(work: Folder, everything: bool) -> dict[str, int]:
    files, ours = work.sizes(), _work_file()
    needed = set() if everything else _needed(work, files)
    return {name: size for name, size in files.items() if ours.fullmatch(name) and key_of(name) not in needed}


def _delete(folder: Folder, names: Iterable[str]) -> None:
    """Markers and manifests go first, so that an interruption leaves none that names a missing file."""
    markers = {name for name in names if re.fullmatch(rf"[^.]+\.json|{manifests.FOLDER}/.*", name)}
    concurrently(folder.delete, markers)
    concurrently(folder.delete, set(names) - markers)


def clean(location: str, work: str | None, *, everything: bool, dry_run: bool, force: bool) -> list[Freed]:
    output, usual = Folder(location), f"{location}/work"
    if not (output.names("events") or stat(f"{location}/latest.json")):
        raise UserError(f"{location} is not the output of a run: it holds neither latest.json nor events")
    named = {work} if work else _work_folders(output, published_in(output))
    works = [Folder(folder) for folder in sorted({usual, *named})]
    with _alone([output, *works], force):
        files = output.sizes("datasets")
        published = _published(files)
        owners = {name: found[1] for name in files if (found := _DATASET_FILE.fullmatch(name))}
        doomed = [(output, {name: files[name] for name, dataset in owners.items() if dataset not in published})]
        doomed += [(folder, _unneeded(folder, everything)) for folder in works]
        if not dry_run:
            for folder in (output, *works):
                leases.release_ended(folder, _RUN, by_decree=force)
            for folder, sizes in doomed:
                _delete(folder, sizes)
    return [Freed(folder.location, len(sizes), sum(sizes.values())) for folder, sizes in doomed if sizes]
