"""FineWeb's signals, over the lines that are not blank."""

from corpusmill.text.characters import TERMINAL, line_end, strip
from corpusmill.text.kernels import Array, kernel
from corpusmill.text.quality.repetition import repeated_blocks
from corpusmill.text.quality.tokens import count_tokens

_SHORT_LINE = 30


@kernel
def measure_lines(points: Array, kinds: Array, starts: Array, out: Array) -> None:
    """Fill `out` in the order of LINE_SIGNALS."""
    lines = punctuated = short = newlines = at = 0
    while at < len(points):
        stop = line_end(points, at)
        start, end = strip(kinds, at, stop)
        if start < end:
            lines += 1
            punctuated += kinds[end - 1] & TERMINAL != 0
            short += stop - at <= _SHORT_LINE
        newlines += stop < len(points)
        at = stop + 1
    _, _, repeated = repeated_blocks(points, kinds, 1)
    out[0] = punctuated / max(lines, 1)
    out[1] = short / max(lines, 1)
    out[2] = repeated / max(len(points) - newlines, 1)
    out[3] = newlines / max(count_tokens(kinds, starts), 1.0)
