"""Word files. Each is one document: its body with tracked changes accepted, and then its footnotes and endnotes.

It walks the file's XML, because python-docx leaves out tracked insertions, content controls, formulas and footnotes.
"""

import io
import posixpath
import re
import zipfile
import zlib
from typing import Any

from corpusmill.formats.documents import whole_file_reader
from corpusmill.formats.rows import Record

MAX_FILE_BYTES = 256 << 20
MAX_XML_BYTES = 64 << 20
_OLE_MAGIC = b"\xd0\xcf\x11\xe0"
_LEFT_OUT = {"del", "moveFrom", "instrText", "Fallback", "rt"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_FORMULAS = {
    "num": "({})/",
    "den": "({})",
    "sup": "^({})",
    "sub": "_({})",
    "lim": "_({})",
    "rad": "√({})",
    "oMathPara": "{} ",
}
_SYMBOL_FONT = str.maketrans(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ\xa3\xb3\xb4\xb8\xb9\xbb\xa5\xae\xac\xb7\xd6\xe5\xb6\xa2",
    "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ≤≥×÷≠≈∞→←•√∑∂′",
)
_NOTES = {"footnote": "", "endnote": "e"}


class _TooLargeError(Exception):
    pass


def _name(element: Any) -> str:
    """Without its namespace, which differs between the strict format and the usual one."""
    return str(element.tag).rpartition("}")[2]


def _attribute(element: Any, path: str, name: str = "val") -> str | None:
    """None if there is no such element, and empty if it lacks the attribute."""
    found = element.find(re.sub(r"\w+", r"{*}\g<0>", path)) if path else element
    return None if found is None else next((v for key, v in found.items() if key.rpartition("}")[2] == name), "")


def _is_on(run: Any, style: str) -> bool:
    return _attribute(run, f"rPr/{style}") not in (None, "0", "false", "off")


def _symbols(text: str) -> str:
    """The font Symbol has Greek in place of Latin. Word may store its codes from U+F000 on."""
    return re.sub("[\uf020-\uf0ff]", lambda one: chr(ord(one[0]) - 0xF000), text).translate(_SYMBOL_FONT)


def _styled(run: Any, text: str) -> str:
    """Without the marks, 10² would read as 102, and what is struck out as if it still held."""
    if not text.strip() or run.find("{*}rPr") is None:
        return text
    if _is_on(run, "vanish"):
        return ""
    if _attribute(run, "rPr/rFonts", "ascii") == "Symbol":
        text = _symbols(text)
    if _attribute(run, "rPr/vertAlign") == "superscript" and re.match(r"[-+−]?\d|\w$", text):
        return f"^{text}"
    return f"~~{text}~~" if _is_on(run, "strike") or _is_on(run, "dstrike") else text


def _text(element: Any) -> str:
    name = _name(element)
    if name == "t":
        return element.text or ""
    if name == "sym":
        # Another font's picture has no character, and the gap must show.
        is_known = _attribute(element, "", "font") == "Symbol"
        return _symbols(chr(0xF000 | int(_attribute(element, "", "char") or "20", 16) & 0xFF)) if is_known else "\ufffd"
    if name in _LEFT_OUT or name.endswith("Pr"):
        return ""
    if name.removesuffix("Reference") in _NOTES and name not in _NOTES:
        return f"[{_NOTES[name.removesuffix('Reference')]}{_attribute(element, '', 'id')}]"
    parts = list(map(_text, element))
    inner = "".join(parts)
    match name:
        case "r":
            return _styled(element, inner)
        case "p" if inner.strip():
            is_item = _attribute(element, "pPr/numPr/numId") not in (None, "0")
            is_item |= (_attribute(element, "pPr/pStyle") or "").startswith(("ListBullet", "ListNumber"))
            return f"- {inner.strip()}\n" if is_item else f"\n\n{inner.rstrip()}\n\n"
        case "tc":
            return " ".join(inner.split()) + " | "
        case "tr":
            return inner.removesuffix(" | ") + "\n" if inner.strip(" |") else ""
        case "tbl":
            return f"\n\n{inner}\n"
        case "d":
            opening, closing = (_attribute(element, f"dPr/{side}Chr") for side in ("beg", "end"))
            listed = ", ".join(filter(None, parts))
            return f"{'(' if opening is None else opening}{listed}{')' if closing is None else closing}"
        case "nary":
            return (_attribute(element, "naryPr/chr") or "∫") + inner
    return _FORMULAS[name].format(inner) if name in _FORMULAS and inner else _CHARACTERS.get(name, inner)


def _xml(archive: zipfile.ZipFile, name: str) -> Any:
    from lxml import etree

    if archive.getinfo(name).file_size > MAX_XML_BYTES:
        raise _TooLargeError
    return etree.fromstring(archive.read(name), etree.XMLParser(resolve_entities=False, remove_comments=True))


def _extract(archive: zipfile.ZipFile) -> str:
    [main] = [
        one.get("Target") for one in _xml(archive, "_rels/.rels") if one.get("Type", "").endswith("/officeDocument")
    ]
    [body] = _xml(archive, main := main.lstrip("/")).findall("{*}body")
    parts = [_text(body)]
    for kind, prefix in _NOTES.items():
        if (name := posixpath.join(posixpath.dirname(main), f"{kind}s.xml")) in archive.namelist():
            notes = ((_attribute(note, "", "id"), _text(note).strip()) for note in _xml(archive, name))
            parts += [f"\n\n[{prefix}{number}] {text}" for number, text in notes if text]
    return re.sub(r"\n{3,}", "\n\n", "".join(parts)).strip()


def _record(content: bytes) -> Record | str:
    if len(content) > MAX_FILE_BYTES:
        return "too_large"
    if content.startswith(_OLE_MAGIC):
        return "encrypted_docx" if "EncryptedPackage".encode("utf-16-le") in content else "broken_docx"
    try:
        return {"text": _extract(zipfile.ZipFile(io.BytesIO(content)))}
    except _TooLargeError:
        return "too_large"
    # lxml raises a SyntaxError, and zipfile a RuntimeError for what it does not support.
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, SyntaxError, RuntimeError, OSError):
        return "broken_docx"


READER = whole_file_reader(lambda content, layout: _record(content), MAX_FILE_BYTES)
