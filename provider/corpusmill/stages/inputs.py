"""The input's files: which to read, and how."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import BinaryIO

from corpusmill.errors import UserError
from corpusmill.formats.readers import ALWAYS_DATA, SUPPORTED, TABLES, reader_for
from corpusmill.formats.records import COLUMNS_ARE, Extent, Layout, Reader, Source, Survey
from corpusmill.formats.side_files import may_be_side_json, side_files
from corpusmill.recipe.models import Columns, Recipe
from corpusmill.store.cached import cached_copy
from corpusmill.store.folder import Folder
from corpusmill.store.listing import ListedFile, list_input, stat
from corpusmill.store.systems import locate


@dataclass(frozen=True)
class Passage:
    """A file, or a part of one, to ingest."""

    file: ListedFile
    layout: Layout
    extent: Extent
    last_position: int | None = None
    """Where a trial ends."""


def _marks_an_output(file: ListedFile) -> bool:
    folder, _, name = file.location.rpartition("/")
    return name == "latest.json" and file.size < 200 and b'"datasets/' in Folder(folder).read(name)


def reasons_to_pass_over(listed: list[ListedFile], location: str) -> dict[ListedFile, str]:
    """A file that the recipe names needs only a known suffix."""
    outputs = tuple(file.location.removesuffix("latest.json") for file in listed if _marks_an_output(file))
    reasons = {}
    for file in listed:
        if file.location.startswith(outputs):
            reasons[file] = "output_of_a_run"
        elif file.location != location and any(step.startswith((".", "_")) for step in file.name.split("/")):
            reasons[file] = "hidden"
        elif reader_for(file.name) is None:
            reasons[file] = "unknown_suffix"
    beside = side_files([file.name for file in listed if file not in reasons and file.location != location])
    return reasons | {file: "side_file" for file in listed if file.name in beside}


def list_files(recipe: Recipe) -> tuple[list[list[ListedFile]], dict[str, str]]:
    """Each input's files, with names that differ across inputs, and why each of the others is passed over."""
    inputs: list[list[ListedFile]] = []
    passed_over: dict[str, str] = {}
    locations: set[str] = set()
    names: set[str] = set()
    ours = [recipe.output, recipe.work_location]
    for location in recipe.input:
        listed = [file for file in list_input(location, ours) if file.location != f"{recipe.output}/latest.json"]
        reasons = reasons_to_pass_over(listed, location)
        files = [file for file in listed if file not in reasons]
        if not files:
            raise UserError(
                f"Cannot read the input {location}: found {', '.join(file.name for file in listed[:5])}, but files "
                f"must end in {SUPPORTED}, not start with '.' or '_', not be a side file such as a README, "
                "and not lie in the output of another run"
            )
        passed_over |= {file.location: reasons[file] for file in listed if file in reasons}
        new = [file for file in files if file.location not in locations]
        inputs.append([replace(file, name=file.location) if file.name in names else file for file in new])
        locations.update(file.location for file in new)
        names.update(file.name for file in new)
    return inputs, {location: why for location, why in passed_over.items() if location not in locations}


@contextmanager
def opened(file: ListedFile) -> Iterator[tuple[Reader, BinaryIO]]:
    now = stat(file.location)
    if now is None or (now.size, now.modified) != (file.size, file.modified):
        raise UserError(f"{file.location} changed while the run was reading it. Start a new run.")
    reader = reader_for(file.name)
    assert reader is not None
    system, path = locate(cached_copy(file) or file.location)
    with system.open_input_file(path) as native:
        yield reader, io.BufferedReader(Source(native, file.location), 1 << 20)


def survey(file: ListedFile, columns: Columns) -> Survey | UserError:
    """The error of a file that may be a side table is returned, for `side_tables` to judge."""
    with opened(file) as (reader, stream):
        try:
            return reader.survey(stream, file.location, file.size, columns.text, columns.id)
        except UserError as error:
            if reader in ALWAYS_DATA and not may_be_side_json(file.name):
                raise
            return error.with_traceback(None)


def side_tables(
    recipe: Recipe, files: Sequence[ListedFile], surveys: Mapping[ListedFile, Survey | UserError]
) -> dict[str, str]:
    """Why each of an input's tables with no text is passed over. Raises if they look like the data itself."""
    unfit = {file: error for file in files if isinstance(error := surveys[file], UserError)}
    for file in unfit:
        if file.location in recipe.input:
            raise unfit[file]
    fit = [file for file in files if file not in unfit]
    readers = {reader_for(file.name) for file in fit}
    if unfit and readers.isdisjoint(ALWAYS_DATA):
        outweigh = not fit or sum(file.size for file in unfit) > sum(file.size for file in fit)
        if outweigh or (recipe.columns.text and readers.isdisjoint(TABLES)):
            raise unfit[max(unfit, key=lambda file: file.size)]
    # A first row may be data, such as a list of people, and these reasons are published.
    return {file.location: str(error).partition(COLUMNS_ARE)[0] for file, error in unfit.items()}
