"""`corpusmill verify`: checks each file of a data set."""

from rich.console import Console
from rich.filesize import decimal

from corpusmill.errors import printable
from corpusmill.report.fates import datasets_in
from corpusmill.report.integrity import CHECKSUMS
from corpusmill.report.integrity import verify as verdict_on
from corpusmill.store.files import stat
from corpusmill.store.folder import Folder

_LISTED = 50


def verify(console: Console, location: str) -> bool:
    """Says whether all is well."""
    is_well = True
    # A data set whose report is lost is still known by its list of files.
    for dataset in [Folder(location)] if stat(f"{location}/{CHECKSUMS}") else datasets_in(location):
        verdict, name = verdict_on(dataset), printable(dataset.location)
        if verdict.faults:
            is_well = False
            console.print(f"{name} is damaged:", style="red")
            for file, fault in list(verdict.faults.items())[:_LISTED]:
                console.print(f"  {printable(file)} {fault}")
            if len(verdict.faults) > _LISTED:
                console.print(f"  and {len(verdict.faults) - _LISTED:,} more")
        elif verdict.has_checksums:
            console.print(f"{name} is intact: {verdict.files:,} files, {decimal(verdict.size)}.")
        else:
            console.print(f"{name} opens, and its counts match its report. It is too old to have checksums.")
    if not is_well:
        console.print("Delete any file that is no part of the data set. To restore the others, run its recipe again.")
    return is_well
