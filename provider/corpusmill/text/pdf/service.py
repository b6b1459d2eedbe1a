"""The child process that reads PDF files. A request is a line with a size and a time limit, and then the file."""

import json
import math
import resource
import signal
import sys
import time
from contextlib import closing
from typing import Any

import pypdfium2 as pdfium

from corpusmill.text.pdf.columns import blocks_of
from corpusmill.text.pdf.fragments import fragments_of, is_scanned
from corpusmill.text.pdf.paragraphs import flowed
from corpusmill.text.pdf.running_heads import without_running_heads

_MAX_MEMORY_BYTES = 4 << 30
_WHOLE_FILE_FACTOR = 30
_ENCRYPTED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)


def extract(content: bytes, seconds: float = math.inf) -> dict[str, Any] | str:
    """The document's fields, or the reason why it has none. Past its CPU time, the process is ended by SIGPROF."""
    deadline = time.process_time() + _WHOLE_FILE_FACTOR * seconds

    def allow_more_time() -> None:
        if seconds < math.inf:
            signal.setitimer(signal.ITIMER_PROF, max(min(seconds, deadline - time.process_time()), 1e-6))

    allow_more_time()
    pages, scanned = [], 0
    try:
        with closing(pdfium.PdfDocument(content)) as document:
            for page in document:
                allow_more_time()
                with closing(page):
                    pages.append(fragments_of(page))
                    scanned += is_scanned(page, pages[-1])
    except pdfium.PdfiumError as error:
        return "encrypted_pdf" if error.err_code in _ENCRYPTED else "broken_pdf"
    if 2 * scanned > len(pages):
        return "scanned_pdf"
    allow_more_time()
    text = flowed([block for page in without_running_heads(pages) for block in blocks_of(page)])
    return {"text": text, "pages": len(pages), "scanned_pages": scanned}


def serve() -> None:
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    while request := sys.stdin.buffer.readline().split():
        try:
            answer = extract(sys.stdin.buffer.read(int(request[0])), float(request[1]))
        except (MemoryError, RecursionError):
            answer = "too_complex"
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve()
