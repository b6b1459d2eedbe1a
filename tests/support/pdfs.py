"""Writes PDF files whose text and layout a test knows."""

import io
import textwrap

from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas


def lines_of(text, width=46):
    return textwrap.wrap(text, width)


def pdf(pages, title=None, head=None, password=None, across=False, rotation=0):
    """A page is a list of columns, and a column a list of lines. With `across`, the file holds them row by row."""
    content = io.BytesIO()
    canvas = Canvas(content, invariant=True, encrypt=password)
    for number, columns in enumerate(pages, 1):
        if rotation:
            canvas.translate(595, 0)
            canvas.rotate(rotation)
            canvas.scale(0.7, 0.7)
        if head:
            canvas.setFont("Times-Italic", 9)
            canvas.drawString(56, 800, head)
            canvas.drawCentredString(297, 40, str(number))
        if title and number == 1:
            canvas.setFont("Times-Bold", 17)
            canvas.drawCentredString(297, 760, title)
        canvas.setFont("Times-Roman", 11)
        placed = [(column, row, line) for column, lines in enumerate(columns) for row, line in enumerate(lines)]
        for column, row, line in sorted(placed, key=lambda one: one[1]) if across else placed:
            canvas.drawString(56 + column * 500 / len(columns), 725 - 14 * row, line)
        canvas.showPage()
    canvas.save()
    return content.getvalue()


def scan(stamp=""):
    content = io.BytesIO()
    canvas = Canvas(content, invariant=True)
    canvas.drawImage(ImageReader(Image.new("L", (40, 60), 230)), 0, 0, 595, 842)
    canvas.drawString(56, 30, stamp)
    canvas.save()
    return content.getvalue()
