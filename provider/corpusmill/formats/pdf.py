"""PDF files. Each is one document, at position 1.

PDFium reads them in a child process with limits on its time and memory, so that no file can hang or crash a worker.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache

from corpusmill.errors import ClusterError
from corpusmill.formats.documents import whole_file_reader
from corpusmill.formats.rows import Record

MAX_FILE_BYTES = 256 << 20
MAX_CPU_SECONDS = 20.0
"""To open a file, and again for each of its pages. The whole file gets 30 times as much."""
_REASONS = {
    -signal.SIGPROF: "too_complex",
    **dict.fromkeys([-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGILL, -signal.SIGTRAP], "broken_pdf"),
}
_turn = threading.Lock()


@cache
def _child(parent: int) -> "subprocess.Popen[bytes]":
    """It serves all files of one worker, and ends when its input closes. A fork gets one of its own."""
    command = [sys.executable, "-P", "-m", "corpusmill.text.pdf.service"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def _record(content: bytes) -> Record | str:
    if len(content) > MAX_FILE_BYTES:
        return "too_large"
    with _turn:
        child, answer = _child(os.getpid()), b""
        assert child.stdin
        assert child.stdout
        try:
            with suppress(BrokenPipeError):
                child.stdin.writelines([f"{len(content)} {MAX_CPU_SECONDS}\n".encode(), content])
                child.stdin.flush()
            answer = child.stdout.readline()
        finally:
            if not answer.endswith(b"\n"):
                _child.cache_clear()
                child.kill()
                with suppress(BrokenPipeError):
                    child.communicate()
    if answer.endswith(b"\n"):
        record: Record | str = json.loads(answer)
        return record
    if (code := child.wait()) not in _REASONS:
        # Such as the system's own killer of processes. That is no fault of the file, so the piece is tried again.
        raise ClusterError(f"The process that reads PDF files ended with code {code}")
    return _REASONS[code]


READER = whole_file_reader(lambda content, layout: _record(content), MAX_FILE_BYTES)
