"""Data Prep Kit's fuzzy dedup in its Python runtime, up to the list of duplicates."""

from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from dpk_fdedup.transform_python import Fdedup

from benchmarks.contenders.protocol import Work, column, serve


def fuzzy(folder: Path, output: Path) -> Work:
    def dropped() -> dict[str, None]:
        numbers = pq.read_table(output / "docs_to_remove_consolidated")["docs_to_remove"]
        return dict.fromkeys(column(folder, "id").take(numbers).to_pylist())

    def work() -> Any:
        failed = Fdedup(
            input_folder=folder,
            output_folder=output,
            contents_column="text",
            document_id_column="int_id_column",
            jaccard_similarity_threshold=0.8,
            services="SignatureCalculation,ClusterAnalysis,GetDuplicateList",
        ).transform()
        if failed:
            raise RuntimeError("Data Prep Kit failed")
        return dropped

    return work


if __name__ == "__main__":
    serve(fuzzy)
