"""The examples, which hold corpus text and so are read from the data set itself, if this server can reach it."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from corpusmill.errors import CorpusmillError
from corpusmill.report.files import EXAMPLES, checksum, parse_examples

_SECONDS = 3
_MOST_BYTES = 8 << 20
# Without any of these, a store's client would go looking for keys, and ask a public endpoint for a private bucket.
_SETTINGS = {"s3": "AWS_", "gs": "GOOGLE_"}

_readers = ThreadPoolExecutor(2, "corpusmill-examples")


def _read(dataset: str) -> bytes:
    from corpusmill.store.folder import Folder

    with Folder(dataset).open(EXAMPLES) as file:
        return bytes(file.read(_MOST_BYTES))


def read_examples(dataset: str, expected: str) -> list[dict[str, Any]] | None:
    """The checksum keeps an edited XCom from showing another run's."""
    prefix = _SETTINGS.get(dataset.partition("://")[0])
    if prefix and not any(name.startswith(prefix) for name in os.environ):
        return None
    reading = _readers.submit(_read, dataset)
    try:
        content = reading.result(_SECONDS)
    except (OSError, CorpusmillError, ImportError):  # Airflow may be installed without pyarrow.
        reading.cancel()
        return None
    return parse_examples(content) if checksum(content) == expected else None
