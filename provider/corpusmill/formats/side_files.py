"""Files that have a suffix of ours but tell about the data, known by their names."""

import re
from collections.abc import Sequence

from corpusmill.formats import delimited
from corpusmill.formats.readers import ALWAYS_DATA, DOCUMENTS, reader_for
from corpusmill.formats.streams import PACKED

_PAPERS = "README|LICEN[CS]ES?|COPYING|COPYRIGHT|NOTICE|CHANGELOG|CITATION|AUTHORS|CONTRIBUTING|MANIFEST"
# `LICENSE-MIT` is one, `license-to-kill` is not.
_ANYWHERE = re.compile(
    rf"({_PAPERS})[-_.].*|(?i:{_PAPERS}|read[-_ ]?me([-_. ].*)?|robots|requirements"
    r"|(.*[-_.])?((md5|sha-?\d+|crc32)([-_]?sums?)?|checksums?|(sha|b2)sums?))"
)
# Among other texts, these could be texts too.
_BESIDE_RECORDS = re.compile(
    r"(?i)urls?|files|file[-_]?(list|names)|paths|sources|stats|statistics|summary|metadata|schema|info|version"
    r"|changes|logs?|stdout|stderr|vocab|merges|data(set)?[-_]?(card|sheet|info|statement)|paper|terms([-_]of[-_]use)?"
)
_HUGGING_FACE = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json")


def is_paper(path: str) -> bool:
    """Such as a README or a licence, with any suffix or none."""
    return bool(_ANYWHERE.fullmatch(path.rpartition("/")[2].partition(".")[0]))


def may_be_side_json(path: str) -> bool:
    """Such a file is still read if it is JSON Lines with text."""
    stem, _, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() == "json" and bool(_ANYWHERE.fullmatch(stem) or _BESIDE_RECORDS.fullmatch(stem))


def side_files(names: Sequence[str]) -> set[str]:
    """Of the paths of one input's files that have a reader."""
    readers = {name: reader_for(name) for name in names}
    has_records = any(reader not in DOCUMENTS for reader in readers.values())
    # Beside Parquet or JSON Lines, a `stats.csv` is no data even if one of its columns is called `document`.
    by_name = (*DOCUMENTS, delimited.READER) if set(readers.values()) & set(ALWAYS_DATA) else DOCUMENTS

    def is_side_file(path: str) -> bool:
        name = path.rpartition("/")[2]
        if readers[path] in by_name:
            stem = re.sub(rf"(?i){PACKED}$", "", name).rpartition(".")[0]
            return bool(_ANYWHERE.fullmatch(stem) or (has_records and _BESIDE_RECORDS.fullmatch(stem)))
        is_saved_data_set = path.removesuffix(name) + _HUGGING_FACE[0] in readers
        return name in _HUGGING_FACE or (is_saved_data_set and bool(re.fullmatch(r"state\.json|cache-.*\.arrow", name)))

    return set(filter(is_side_file, names))
