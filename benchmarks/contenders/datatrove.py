"""datatrove, in one process, with the settings of its FineWeb example."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline import dedup, filters
from datatrove.pipeline.formatters import PIIFormatter
from datatrove.pipeline.readers import ParquetReader
from datatrove.pipeline.tokens import MegatronDocumentTokenizer
from datatrove.pipeline.writers import ParquetWriter

from benchmarks.contenders.protocol import Work, column, model, serve


def _run(output: Path, name: str, steps: list[Any], tasks: int = 1) -> None:
    LocalPipelineExecutor(steps, tasks=tasks, workers=1, logging_dir=f"{output}/logs/{name}").run()


def _rules() -> list[Any]:
    return [
        filters.GopherRepetitionFilter(),
        filters.GopherQualityFilter(),
        filters.C4QualityFilter(filter_no_terminal_punct=False),
        filters.FineWebQualityFilter(),
    ]


def _tokenizer(output: Path) -> Any:
    return MegatronDocumentTokenizer(f"{output}/tokens", tokenizer_name_or_path=model("tokenizer.json"))


def _ids(steps: list[Any], output: Path) -> list[str]:
    ids = []

    def collect(documents: Iterable[Any], rank: int, world_size: int) -> Iterator[Any]:
        for document in documents:
            ids.append(document.id)
            yield document

    _run(output, "collect", [*steps, collect])
    return ids


def _without_duplicates(folder: Path, output: Path) -> list[Any]:
    """Finds the duplicates, and returns the steps that read the others."""
    config = dedup.MinhashConfig()
    signatures, buckets, drops = (f"{output}/{name}" for name in ("signatures", "buckets", "drops"))
    _run(output, "signatures", [ParquetReader(str(folder)), dedup.MinhashDedupSignature(signatures, config)])
    _run(output, "buckets", [dedup.MinhashDedupBuckets(signatures, buckets, config=config)], config.num_buckets)
    _run(output, "clusters", [dedup.MinhashDedupCluster(buckets, drops, config)])
    return [ParquetReader(str(folder)), dedup.MinhashDedupFilter(drops)]


@cache
def _language_filter() -> Any:
    from fasttext.FastText import _FastText

    english = filters.LanguageFilter(languages="en")
    english.model._model = _FastText(model("lid.176.ftz"))  # It has no setting for a model's file.
    # The executor copies its steps, and a loaded model cannot be copied.
    return lambda documents, rank, world_size: english.run(documents, rank, world_size)


def _main_texts(folder: Path) -> list[Any]:
    """The time limit is long, so that a busy machine loses no page."""
    from datatrove.pipeline.extractors import Trafilatura
    from datatrove.pipeline.readers import WarcReader

    return [WarcReader(str(folder)), Trafilatura(favour_precision=True, timeout=600)]


def _fineweb(reading: list[Any], output: Path) -> Work:
    """The example's order, in which only what passes the rules is signed."""

    def work() -> Any:
        passed, kept = output / "passed", output / "kept"
        _run(output, "rules", [*reading, _language_filter(), *_rules(), ParquetWriter(str(passed))])
        rest = [PIIFormatter(), ParquetWriter(str(kept)), _tokenizer(output)]
        _run(output, "tokens", [*_without_duplicates(passed, output), *rest])
        return lambda: column(kept, "id").to_pylist()

    return work


def fineweb(folder: Path, output: Path) -> Work:
    return _fineweb([ParquetReader(str(folder))], output)


def fineweb_from_warc(folder: Path, output: Path) -> Work:
    return _fineweb(_main_texts(folder), output)


def rules(folder: Path, output: Path) -> Work:
    return lambda: _ids([ParquetReader(str(folder)), *_rules()], output)


def pages(folder: Path, output: Path) -> Work:
    """FineWeb's steps up to dedup, on WARC files."""
    return lambda: _ids([*_main_texts(folder), _language_filter(), *_rules()], output)


def fuzzy(folder: Path, output: Path) -> Work:
    def work() -> Any:
        steps = _without_duplicates(folder, output)
        return lambda: dict.fromkeys(set(column(folder, "id").to_pylist()) - set(_ids(steps, output)))

    return work


def tokenize(folder: Path, output: Path) -> Work:
    def work() -> Any:
        _run(output, "tokens", [ParquetReader(str(folder)), _tokenizer(output)])
        return lambda: hashlib.sha256(next(output.glob("tokens/*.bin")).read_bytes()).hexdigest()

    return work


if __name__ == "__main__":
    serve(fineweb, fineweb_from_warc, rules, pages, fuzzy, tokenize)
