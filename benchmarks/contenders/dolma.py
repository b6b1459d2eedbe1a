"""Dolma's Gopher tagger, on texts in memory."""

from pathlib import Path

from dolma.core.data_types import Document
from dolma.taggers.gopher import GopherTagger

from benchmarks.contenders.protocol import Work, column, serve


def quality(folder: Path, output: Path) -> Work:
    tagger = GopherTagger()
    documents = [Document(source="", version="", id="", text=text) for text in column(folder, "text").to_pylist()]
    return lambda: sum(bool(tagger.predict(document).spans) for document in documents)


if __name__ == "__main__":
    serve(quality)
