"""Presidio's six pattern recognizers, each on the whole of each text, with no NLP model."""

from pathlib import Path

from presidio_analyzer import predefined_recognizers as stock

from benchmarks.contenders.protocol import Work, column, serve

_LOWEST_SCORE = 0.3


def pii(folder: Path, output: Path) -> Work:
    names = ("Email", "Phone", "CreditCard", "Iban", "UsSsn", "Ip")
    recognizers = [getattr(stock, f"{name}Recognizer")() for name in names]
    texts = column(folder, "text").to_pylist()
    return lambda: [
        [
            (found.entity_type, found.start, found.end)
            for recognizer in recognizers
            for found in recognizer.analyze(text, recognizer.supported_entities, None)
            if found.score >= _LOWEST_SCORE
        ]
        for text in texts
    ]


if __name__ == "__main__":
    serve(pii)
