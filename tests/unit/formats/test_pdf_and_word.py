import io
import zipfile
from itertools import islice

import docx
import pytest
from docx.oxml import parse_xml

from corpusmill.formats import pdf as pdf_reader
from corpusmill.formats import word
from tests.support.data import prose
from tests.support.pdfs import lines_of, pdf, scan


def read(mill, **files):
    for name, content in files.items():
        (mill.input / name.replace("_", ".")).write_bytes(content)
    dataset = mill.curate(max_error_rate=1)
    found = {row["source_file"]: row["text"] for row in dataset.rows("documents")}
    return found | {row["file"]: row["reason"] for row in dataset.rows("errors")}


@pytest.mark.parametrize(
    ("columns", "across", "rotation"), [(1, False, 0), (2, False, 0), (2, True, 0), (3, True, 0), (2, True, 90)]
)
def test_columns_come_in_reading_order_without_running_heads(mill, columns, across, rotation):
    text = prose(1, 600)
    lines = iter(lines_of(text, 92 // columns))
    pages = [[list(islice(lines, 9)) for _ in range(columns)] for _ in range(3)]
    content = pdf(
        pages, "A Study of the Order in Which Words Are Read", "Journal of Tests, 12", across=across, rotation=rotation
    )
    body = " ".join(line for page in pages for column in page for line in column)
    assert read(mill, a_pdf=content) == {"a.pdf": f"A Study of the Order in Which Words Are Read\n\n{body}"}


def test_a_hyphen_at_a_lines_end_goes_unless_it_belongs_to_the_word(mill):
    lines = [
        "It is a well-known fact that every large exam-",
        "ple shows, and so it is also quite a well-",
        "known one among the people of the Anglo-",
        "Saxon lands, who sailed in the years 410-",
        "450 from there.",
    ]
    text = read(mill, a_pdf=pdf([[lines]]))["a.pdf"]
    assert text == (
        "It is a well-known fact that every large example shows, and so it is also quite a well-known one among the "
        "people of the Anglo-Saxon lands, who sailed in the years 410-450 from there."
    )


def test_a_table_is_read_by_rows(mill):
    table = [["Port", "Dover", "Calais", "Ostend"], ["Ships", "12", "9", "4"]]
    assert read(mill, a_pdf=pdf([table]))["a.pdf"] == "Port\tShips\nDover\t12\nCalais\t9\nOstend\t4"


def test_a_file_that_cannot_be_read_says_why_and_costs_no_other(mill):
    good = pdf([[["Fine."]]])
    files = {"a_pdf": scan(), "b_pdf": scan("Scanned by an app"), "c_pdf": pdf([[["Secret."]]], password="key")}
    files |= {
        "d_pdf": good[:300],
        "e_pdf": b"",
        "f_pdf": good,
        "g_docx": b"PK\3\4",
        "h_md": b"# Title\r\n\r\n- Item\r\n",
    }
    files["i_docx"] = b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le") + bytes(200)
    assert [found for _, found in sorted(read(mill, **files).items())] == [
        *("scanned_pdf", "scanned_pdf", "encrypted_pdf", "broken_pdf", "broken_pdf", "Fine."),
        *("broken_docx", "# Title\n\n- Item", "encrypted_docx"),
    ]


def test_a_pdf_that_takes_too_long_ends_only_the_child_process(monkeypatch):
    content = pdf([[lines_of(prose(1, 600), 90)]] * 5)
    with monkeypatch.context() as patch:
        patch.setattr(pdf_reader, "MAX_CPU_SECONDS", 1e-6)
        assert pdf_reader._record(content) == "too_complex"
    assert pdf_reader._record(content)["pages"] == 5


def word_file():
    document, content = docx.Document(), io.BytesIO()
    document.sections[0].header.paragraphs[0].text = "A running head"
    document.add_heading("Dose")
    paragraph = document.add_paragraph("Take 10")
    paragraph.add_run("2").font.superscript = True
    namespace = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    paragraph._p.append(parse_xml(f"<w:del {namespace}><w:r><w:delText>g</w:delText></w:r></w:del>"))
    paragraph._p.append(
        parse_xml(f'<w:ins {namespace}><w:r><w:t> mg</w:t><w:footnoteReference w:id="2"/></w:r></w:ins>')
    )
    document.add_paragraph("With water", "List Bullet")
    for cell, text in zip(document.add_table(2, 2)._cells, ["Age", "Dose", "9", "Half"], strict=True):
        cell.text = text
    document.save(content)
    with zipfile.ZipFile(content, "a") as archive:
        note = '<w:footnote w:id="2"><w:p><w:r><w:t>Daily.</w:t></w:r></w:p></w:footnote>'
        archive.writestr("word/footnotes.xml", f"<w:footnotes {namespace}>{note}</w:footnotes>")
    return content.getvalue()


def test_a_word_file_keeps_its_order_and_its_meaning(mill):
    expected = "Dose\n\nTake 10^2 mg[2]\n\n- With water\n\nAge | Dose\n9 | Half\n\n[2] Daily."
    assert read(mill, **{"a_docx": word_file(), "~$a_docx": b"lock"}) == {"a.docx": expected}


def test_a_word_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(word, "MAX_XML_BYTES", 1000)
    assert word._record(word_file()) == "too_large"


@pytest.mark.parametrize(
    "pages",
    [
        [[[str(1900 + 9 * page + row) for row in range(9)], [f"{row}.5" for row in range(9)]] for page in range(3)],
        [[[f"Question {page}", "", "Why?", "How?", "When?"]] for page in range(1, 4)],
        [[["Invoice", "Rope", "Paint", *[""] * 42, "Total due"], [*[""] * 45, "1250"]]],
    ],
)
def test_rows_at_a_pages_edge_that_are_no_running_heads_stay(mill, pages):
    words = [word for page in pages for column in page for line in column for word in line.split()]
    assert sorted(read(mill, a_pdf=pdf(pages))["a.pdf"].split()) == sorted(words)


def test_a_symbol_of_a_word_file_keeps_its_meaning():
    run = '<w:r xmlns:w="w"><w:t>5</w:t><w:sym w:font="Symbol" w:char="F06D"/><w:t>g</w:t><w:sym w:font="X"/></w:r>'
    assert word._text(parse_xml(run)) == "5μg\ufffd"
