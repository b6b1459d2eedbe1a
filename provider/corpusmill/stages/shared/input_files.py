"""Which of the input's files are read, and why the others are passed over."""

import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from corpusmill.errors import UserError
from corpusmill.formats import webdataset
from corpusmill.formats.index import MANIFEST
from corpusmill.formats.readers import SUPPORTED, reader_for
from corpusmill.formats.side_files import side_files
from corpusmill.formats.source_trees import is_program, is_source_tree, reason_in_a_tree
from corpusmill.recipe.models import Recipe
from corpusmill.runtime.pieces import Result
from corpusmill.store import catalogue, hub
from corpusmill.store.files import ListedFile, with_version
from corpusmill.store.folder import Folder, concurrently
from corpusmill.store.listing import list_all
from corpusmill.store.walking import SAME_FILE, is_hidden

_LISTED = 100
_SELDOM_DATA = ("hidden", "side_file", "picture_or_clip")


@dataclass(frozen=True)
class InputFiles:
    inputs: list[list[ListedFile]]
    """Each input's files, with names that differ across inputs."""
    passed_over: dict[str, tuple[str, int]]
    """The reason and the size, by location."""
    revisions: dict[str, str]


def _folder_of_a_run(file: ListedFile) -> str | None:
    """The output or the data set that the file shows its folder to be."""
    folder, _, name = file.location.rpartition("/")
    if name == "latest.json" and file.size < 200 and b'"datasets/' in Folder(folder).read(name):
        return folder
    return (
        file.location.removesuffix(f"/{MANIFEST}")
        if re.search(rf"/[0-9a-f]{{16}}/{MANIFEST}$", file.location)
        else None
    )


def reasons_to_pass_over(listed: list[ListedFile], location: str) -> dict[ListedFile, str]:
    """A file that the recipe names needs only a known suffix."""
    outputs = tuple(f"{folder}/" for file in listed if (folder := _folder_of_a_run(file)))
    reasons = {}
    for file in listed:
        if file.location.startswith(outputs):
            reasons[file] = "output_of_a_run"
        elif file.location != location and is_hidden(file.name):
            reasons[file] = "hidden"
        elif file.media_folder and (webdataset.PICTURE.search(file.name) or webdataset.CLIP.search(file.name)):
            reasons[file] = "picture_or_clip"
        elif reader_for(file.name) is None and not (file.media_folder and webdataset.is_tar(file.name)):
            reasons[file] = "unknown_suffix"
    beside = side_files([file.name for file in listed if file not in reasons and file.location != location])
    return reasons | {file: "side_file" for file in listed if file.name in beside}


def _nothing_to_read(location: str, listed: list[ListedFile]) -> UserError:
    if folder := min(filter(None, map(_folder_of_a_run, listed)), key=len, default=None):
        dataset = "/".join(filter(None, [folder, catalogue.latest(Folder(folder))]))
        return UserError(
            f"{folder} is the output of a run, and holds more than documents. "
            f"To curate those again, give the input as {dataset}/documents"
        )
    if any(webdataset.is_tar(file.name) and not file.media_folder for file in listed):
        return UserError(
            f"Cannot read the input {location}: it holds tar files and no data. "
            "Unpack them, or if they are a WebDataset, set dedup.images or dedup.videos"
        )
    if any(map(is_program, (file.name for file in listed))):
        return UserError(f"The input {location} holds code files and no data. To read those, set preset: code")
    return UserError(
        f"Cannot read the input {location}: found {', '.join(file.name for file in listed[:5])}, but files "
        f"must end in {SUPPORTED}, not start with '.' or '_', and not be a side file such as a README"
    )


def _real_path(file: ListedFile) -> str:
    return os.path.realpath(path) if (path := file.location.removeprefix("file://")).startswith("/") else path


def _sorted_out(recipe: Recipe, location: str) -> tuple[dict[ListedFile, str], dict[str, tuple[str, int]]]:
    """One input's files to read, each with its real path, and the reason and size of each of the others."""
    listing = list_all(location, [recipe.output, recipe.work_location])
    listed = [file for file in listing.files if file.location != f"{recipe.output}/latest.json"]
    if any(recipe.media_fields):
        listed = [replace(file, media_folder=file.location.removesuffix(file.name)) for file in listed]
    if recipe.code_files and is_source_tree([file.name for file in listed]):
        listed = [replace(file, tree_path=file.name, partition="") for file in listed]
        reasons = {file: why for file in listed if (why := reason_in_a_tree(file.name))}
    else:
        reasons = reasons_to_pass_over(listed, location)
    if len(reasons) == len(listed):
        raise _nothing_to_read(location, listed)
    others = {file.location: (reasons[file], file.size) for file in listed if file in reasons}
    files = {file: _real_path(file) for file in listed if file not in reasons}
    return files, others | {other: (why, 0) for other, why in listing.others.items()}


def list_files(recipe: Recipe, names: set[str] | None = None, *, with_versions: bool = True) -> InputFiles:
    """Of one source. `names` are those that earlier sources' files have taken, and it gains this one's."""
    inputs: list[list[ListedFile]] = []
    others: dict[str, tuple[str, int]] = {}
    first_by_path: dict[str, ListedFile] = {}
    names = set() if names is None else names
    on_the_hub = {at: hub.pinned(at) for at in recipe.input if at.startswith(hub.PREFIX)}
    locations = [on_the_hub[at][0] if at in on_the_hub else at for at in recipe.input]
    for files, passed_over in concurrently(partial(_sorted_out, recipe), locations):
        others |= passed_over
        # A file wins over the links to it.
        for file in sorted(files, key=lambda file: not files[file].endswith(f"/{file.name}")):
            if first_by_path.setdefault(files[file], file).location != file.location:
                others[file.location] = SAME_FILE, 0
        new = [file for file in files if first_by_path[files[file]] is file]
        inputs.append([replace(file, name=file.location) if file.name in names else file for file in new])
        names.update(file.name for file in new)
    for file in first_by_path.values():
        others.pop(file.location, None)
    remote = [file for files in inputs for file in files if with_versions and not file.version]
    remote = [file for file in remote if not file.location.startswith(hub.PREFIX)]
    versions = dict(zip(remote, concurrently(with_version, remote), strict=True))
    return InputFiles(
        [[versions.get(file, file) for file in files] for files in inputs],
        others,
        {at: commit for at, (_, commit) in on_the_hub.items()},
    )


def listing_of(reasons: dict[str, str]) -> Result:
    """For the report. Hidden files and side files are listed last, since they are seldom data."""
    listed = dict(islice(sorted(reasons.items(), key=lambda item: item[1] in _SELDOM_DATA), _LISTED))
    counts = Counter("unreadable_table" if " " in why else why for why in reasons.values())
    return {"count": len(reasons), "files": list(listed), "reasons": listed, "by_reason": dict(counts.most_common())}
