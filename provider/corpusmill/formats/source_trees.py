"""Which files of a repository are code, and in which language. Both follow from their names."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache

from corpusmill.formats.streams import PACKED
from corpusmill.text.quality.code import DATA_LANGUAGES, PROSE_LANGUAGES

_TABLE = re.compile(rf"(?i)\.(parquet|pq|arrows?|feather|ipc|(jsonl|ndjson|csv|tsv)({PACKED})?|json{PACKED})$")
# Where Pygments has several languages for a name, or none, or another name than the usual one.
_SUFFIXES = {
    "Assembly": ".s .S .asm",
    "C": ".h .inc",
    "C++": ".hh .hpp .C",
    "F#": ".fs",
    "HTML": ".html .htm",
    "JSX": ".jsx",
    "Objective-C": ".m",
    "Perl": ".pl .pm .t",
    "R": ".r .R",
    "Scala": ".sc",
    "Shell": ".sh .bash .zsh",
    "SQL": ".sql",
    "Svelte": ".svelte",
    "TeX": ".cls .sty",
    "Text": ".txt",
    "TSX": ".tsx",
    "TypeScript": ".ts .mts .cts",
    "Verilog": ".v",
    "Vue": ".vue",
    "XML": ".xml",
    "XSLT": ".xsl .xslt",
}
_NOT_CODE = re.compile(r"(?i)\.(log|po|pot|lock|eps|ps|pem|asc|svg|ipynb|[1-9])$")


@cache
def _known() -> tuple[dict[str, str], dict[str, str]]:
    """Languages by suffix, and by the pattern of a whole name. This imports none of Pygments' lexers."""
    from pygments.lexers import get_all_lexers

    suffixes: dict[str, str] = {}
    names: dict[str, str] = {}
    # The shortest name first, so that a plain language wins over its dialects and templates.
    for language, _, patterns, _ in sorted(get_all_lexers(plugins=False), key=lambda lexer: (len(lexer[0]), lexer[0])):
        for pattern in patterns:
            is_suffix = re.fullmatch(r"\*\.[\w+-]+", pattern)
            (suffixes if is_suffix else names).setdefault(pattern[1:] if is_suffix else pattern, language)
    return suffixes | {suffix: language for language, own in _SUFFIXES.items() for suffix in own.split()}, names


def programming_language(path: str) -> str | None:
    name, (suffixes, names) = path.rpartition("/")[2], _known()
    if _TABLE.search(name) or _NOT_CODE.search(name):
        return None
    suffix = name[name.rfind(".") :] if "." in name else ""
    found = names.get(name) or suffixes.get(suffix) or suffixes.get(suffix.lower())
    return found or next((language for pattern, language in names.items() if fnmatchcase(name, pattern)), None)


def reason_in_a_tree(path: str) -> str | None:
    """Why a file is passed over. A leading underscore hides nothing here, or `__init__.py` would be lost."""
    if any(step.startswith(".") for step in path.split("/")):
        return "hidden"
    return None if programming_language(path) else "not_code"


def is_program(path: str) -> bool:
    return not reason_in_a_tree(path) and programming_language(path) not in (*PROSE_LANGUAGES, *DATA_LANGUAGES)


def is_source_tree(paths: Sequence[str]) -> bool:
    """Code also comes as tables, often with a README and a script beside them. Whichever is commoner decides."""
    tables = [path for path in paths if _TABLE.search(path)]
    if tables:
        # CSV is how tests keep their data, and seldom how code is published.
        return sum(map(is_program, paths)) > sum(not re.search(r"(?i)\.[ct]sv\b", path) for path in tables)
    return any(programming_language(path) not in (None, "JSON") for path in paths)
