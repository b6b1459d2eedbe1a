"""FineWeb's signals, over the lines that are not blank."""

from corpusmill.text.arrays import Array
from corpusmill.text.characters import NEWLINE, TERMINAL, strip
from corpusmill.text.kernels import kernel
from corpusmill.text.quality.repetition import repeated_blocks
from corpusmill.text.quality.tokens import count_tokens

_SHORT_LINE = 30


@kernel
def measure_lines(points: Array, kinds: Array, starts: Array, bounds: Array, out: Array) -> None:
    """Fill `out` in the order of LINE_SIGNALS."""
    lines = punctuated = short = 0
    for line in range(len(bounds) - 1):
        at, stop = bounds[line], bounds[line + 1] - 1
        start, end = strip(kinds, at, stop)
        if start < end:
            lines += 1
            punctuated += kinds[end - 1] & TERMINAL != 0
            short += stop - at <= _SHORT_LINE
    newlines = len(bounds) - 1 - (len(points) > 0 and points[-1] != NEWLINE)
    _, _, repeated = repeated_blocks(points, kinds, bounds, False)
    out[0] = punctuated / max(lines, 1)
    out[1] = short / max(lines, 1)
    out[2] = repeated / max(len(points) - newlines, 1)
    out[3] = newlines / max(count_tokens(kinds, starts), 1.0)
