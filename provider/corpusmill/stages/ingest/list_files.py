"""Block lists as they are published: plain lists, hosts files, Adblock's rules for whole sites, and UT1's archives."""

import io
import posixpath
import re
import tarfile
from collections.abc import Collection, Iterable, Iterator, Mapping

from corpusmill.errors import UserError
from corpusmill.formats.streams import DAMAGE, unpacked
from corpusmill.recipe.section import unknown
from corpusmill.text.urls import entry

Files = Mapping[str, bytes]
"""By their locations."""
_HOSTS_ADDRESS = re.compile(r"^(\d+\.\d+\.\d+\.\d+|[0-9a-f]*:[0-9a-f]*:\S*)\s+(?=\S)")
_ADBLOCK_COMMENT = re.compile(r"!|\[Adblock")
_ADBLOCK_SITE = re.compile(r"\|\|([^*^|$]+)\^?")
_ARCHIVE = re.compile(r"(?i)\.(tar|tgz|tar\.(gz|bz2|xz))$")
_UT1_LIST = re.compile(r"(.*)/(domains|urls)(\.gz)?")


def entry_of(site: str, where: str) -> str:
    if (spelt := entry(site)) is None:
        raise UserError(f"{where}: {site[:80]!r} is neither a domain nor a URL")
    return spelt


def _sites(line: str) -> list[str]:
    if _ADBLOCK_COMMENT.match(line):
        return []
    sites, is_hosts_file = _HOSTS_ADDRESS.subn("", re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip())
    if rule := _ADBLOCK_SITE.fullmatch(sites):
        return [rule[1]]
    return sites.split() if is_hosts_file or not sites else [sites]


def _lines(location: str, content: bytes, errors: str = "strict") -> Iterator[str]:
    try:
        yield from io.TextIOWrapper(unpacked(io.BytesIO(content), location), "utf-8-sig", errors)
    except (UnicodeDecodeError, *DAMAGE):
        raise UserError(f"The block list {location} is damaged, or is not text in UTF-8") from None


def _plain_entries(location: str, content: bytes) -> Iterator[str]:
    is_empty = True
    for number, line in enumerate(_lines(location, content), 1):
        for site in _sites(line):
            is_empty = False
            yield entry_of(site, f"{location}, line {number}")
    if is_empty:
        raise UserError(f"The block list {location} is empty")


def _members(location: str, content: bytes) -> tuple[dict[str, bytes], dict[str, str]]:
    """Its files, and for each link the name of what it leads to. UT1 gives its categories second names by links."""
    files, links = {}, {}
    try:
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            for member in archive:
                if member.isfile() and (stream := archive.extractfile(member)):
                    files[f"{location}/{posixpath.normpath(member.name)}"] = stream.read()
                elif member.issym():
                    links[posixpath.basename(member.name)] = posixpath.basename(member.linkname.rstrip("/"))
    except (tarfile.TarError, OSError, *DAMAGE):
        raise UserError(f"The block list {location} is damaged, or is no tar archive") from None
    return files, links


def _only_allows(usage: bytes) -> bool:
    return re.findall(rb"(?m)^(?:black|white)", usage) == [b"white"]


def _ut1_entries(files: Files, categories: Collection[str]) -> Iterator[str]:
    """Some lines of its lists are no URLs. They could match nothing, so they are only counted."""
    skipped = 0
    for location, content in files.items():
        if not (found := _UT1_LIST.fullmatch(location)):
            continue
        is_named = posixpath.basename(found[1]) in categories
        if is_named or not (categories or _only_allows(files.get(f"{found[1]}/usage", b""))):
            for site in (site for line in _lines(location, content, "replace") for site in _sites(line)):
                if spelt := entry(site):
                    yield spelt
                skipped += not spelt
    if skipped:
        print(f"corpusmill: skipped {skipped:,} lines of the block lists that are neither a domain nor a URL")


def entries_in(lists: Iterable[Files], categories: Collection[str]) -> Iterator[str]:
    known: set[str] = set()
    count = 0
    for given in lists:
        files, links = {at: content for at, content in given.items() if not _ARCHIVE.search(at)}, dict[str, str]()
        groups = [(files, links), *(_members(at, content) for at, content in given.items() if at not in files)]
        for files, links in groups:
            own = {posixpath.basename(found[1]) for found in map(_UT1_LIST.fullmatch, files) if found}
            known |= own | links.keys()
            plain = (one for at, content in files.items() for one in _plain_entries(at, content))
            for spelt in _ut1_entries(files, [links.get(name, name) for name in categories]) if own else plain:
                count += 1
                yield spelt
    for name in (name for name in categories if name not in known):
        raise UserError("block.categories: " + unknown("category", name, sorted(known)))
    if known and not count:
        raise UserError("The block lists are empty, or only allow sites")
