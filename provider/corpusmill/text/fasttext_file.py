"""The numbers in a fastText model's file, which the library does not hand out for a quantized model."""

import mmap
import struct
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_VERSION, _HIERARCHICAL_SOFTMAX, _SUPERVISED = 12, 1, 3
_CENTROIDS = 256
_LINE_END = b"</s>"
LABEL_PREFIX = "__label__"
# Each worker unpacks the vectors for itself. Those of lid.176.bin take half of this.
_MOST_VECTOR_BYTES = 256 << 20


@dataclass(frozen=True)
class TreeModel:
    words: list[bytes]
    labels: dict[str, int]
    """With how often each occurred in training."""
    ngram_lengths: tuple[int, int]
    row_of_bucket: NDArray[Any]
    """For each hash of an n-gram, its row of `vectors`, or -1 if that was pruned."""
    vectors: NDArray[Any]
    """The words' come first."""
    forks: NDArray[Any]

    @property
    def line_end(self) -> int:
        return self.words.index(_LINE_END)


class _Reader:
    def __init__(self, content: mmap.mmap) -> None:
        self._content = content

    def numbers(self, layout: str) -> tuple[Any, ...]:
        size = struct.calcsize(f"<{layout}")
        if len(content := self._content.read(size)) < size:
            raise ValueError("The file ends early")
        return struct.unpack(f"<{layout}", content)

    def array(self, kind: str, *shape: int) -> NDArray[Any]:
        content = self._content.read(np.dtype(kind).itemsize * prod(shape))
        return np.frombuffer(content, kind).reshape(shape)

    def entry(self) -> tuple[bytes, int]:
        return self._content.read(self._content.find(b"\0") - self._content.tell()), self.numbers("xqx")[0]

    def dense(self) -> NDArray[Any]:
        return self.array("<f4", *self.numbers("2q"))

    def _decoded(self, codes: NDArray[Any]) -> NDArray[Any]:
        """Each column of `codes` picks a centroid for some of a vector's axes."""
        _, parts, width, last_width = self.numbers("4i")
        widths = [width] * (parts - 1) + [last_width]
        return np.hstack([self.array("<f4", _CENTROIDS, own)[codes[:, part]] for part, own in enumerate(widths)])

    def quantized(self) -> NDArray[Any]:
        has_norms, rows, _, size = self.numbers("?2qi")
        vectors = self._decoded(self.array("u1", rows, size // rows))
        return vectors * self._decoded(self.array("u1", rows, 1)) if has_norms else vectors


def read_tree_model(path: Path | str) -> TreeModel | None:
    """Of a file that the library has accepted. None unless it is a classifier of the same kind as lid.176.

    Raises ValueError if the file ends early, which the library does not notice.
    """
    with Path(path).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        reader = _Reader(content)
        version, axes, word_ngrams, loss, kind, buckets, shortest, longest = reader.numbers("4x2i16x6i12x")
        if (version, word_ngrams, loss, kind) != (_VERSION, 1, _HIERARCHICAL_SOFTMAX, _SUPERVISED):
            return None
        word_count, label_count, kept_buckets = reader.numbers("4x2i8xq")
        words = [reader.entry()[0] for _ in range(word_count)]
        labels = {label.decode(): count for label, count in (reader.entry() for _ in range(label_count))}
        is_large = 4 * axes * (word_count + (buckets if kept_buckets < 0 else kept_buckets)) > _MOST_VECTOR_BYTES
        if is_large or _LINE_END not in words or not all(label.startswith(LABEL_PREFIX) for label in labels):
            return None
        row_of_bucket = np.full(max(buckets, 1), -1, np.int32)
        if kept_buckets < 0:
            row_of_bucket[:buckets] = word_count + np.arange(buckets)
        else:
            pairs = reader.array("<i4", kept_buckets, 2)
            row_of_bucket[pairs[:, 0]] = word_count + pairs[:, 1]
        [is_quantized] = reader.numbers("?")
        vectors = reader.quantized() if is_quantized else reader.dense()
        [are_forks_quantized] = reader.numbers("?")
        if is_quantized and are_forks_quantized:
            return None
        forks = reader.dense()
    # numba compiles anew for arrays that can be written to, so all are made alike.
    vectors.flags.writeable = False
    return TreeModel(words, labels, (shortest, longest), row_of_bucket, vectors, forks)
