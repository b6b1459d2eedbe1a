"""The input's files: which to read, and how."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import BinaryIO

from corpusmill.errors import UserError
from corpusmill.formats.readers import SUPPORTED, reader_for
from corpusmill.formats.records import Extent, Layout, Reader, Source
from corpusmill.recipe.models import Recipe
from corpusmill.store.folder import Folder, locate
from corpusmill.store.listing import ListedFile, list_input, stat


@dataclass(frozen=True)
class Passage:
    """A file, or a part of one, to ingest."""

    file: ListedFile
    layout: Layout
    extent: Extent


def _is_data(file: ListedFile, location: str) -> bool:
    """Names that start with a dot or an underscore are tools' side files, unless the recipe names that very file."""
    hidden = file.location != location and any(step.startswith((".", "_")) for step in file.name.split("/"))
    return reader_for(file.name) is not None and not hidden


def _marks_an_output(file: ListedFile) -> bool:
    folder, _, name = file.location.rpartition("/")
    return name == "latest.json" and file.size < 200 and b'"datasets/' in Folder(folder).read(name)


def list_files(recipe: Recipe) -> tuple[list[list[ListedFile]], list[str]]:
    """Each input's files, with names that differ across inputs, and the files that are passed over."""
    inputs: list[list[ListedFile]] = []
    passed_over: list[str] = []
    locations: set[str] = set()
    names: set[str] = set()
    ours = [recipe.output, recipe.work_location]
    for location in recipe.input:
        listed = [file for file in list_input(location, ours) if file.location != f"{recipe.output}/latest.json"]
        outputs = tuple(file.location.removesuffix("latest.json") for file in listed if _marks_an_output(file))
        files = [file for file in listed if _is_data(file, location) and not file.location.startswith(outputs)]
        if not files:
            raise UserError(
                f"Cannot read the input {location}: found {', '.join(file.name for file in listed[:5])}, but files "
                f"must end in {SUPPORTED}, not start with '.' or '_', and not lie in the output of another run"
            )
        taken = set(files)
        passed_over += [file.location for file in listed if file not in taken]
        new = [file for file in files if file.location not in locations]
        inputs.append([replace(file, name=file.location) if file.name in names else file for file in new])
        locations.update(file.location for file in new)
        names.update(file.name for file in new)
    return inputs, passed_over


@contextmanager
def opened(file: ListedFile) -> Iterator[tuple[Reader, BinaryIO]]:
    now = stat(file.location)
    if now is None or (now.size, now.modified) != (file.size, file.modified):
        raise UserError(f"{file.location} changed while the run was reading it. Start a new run.")
    reader = reader_for(file.name)
    assert reader is not None
    system, path = locate(file.location)
    with system.open_input_file(path) as native:
        yield reader, io.BufferedReader(Source(native, file.location), 1 << 20)
