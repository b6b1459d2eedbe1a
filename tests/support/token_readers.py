"""Prints what Megatron-LM's or datatrove's own reader finds in token files: FORMAT FILE...

Megatron's reader uses PyTorch only for a base class, so a stand-in takes its place.
"""

import json
import sys
import types
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np


def megatron(file):
    root = Path(sys.path[0], "megatron", "core")
    for name, folder in (("megatron.core", root), ("megatron.core.datasets", root / "datasets")):
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = [str(folder)]
    sys.modules["torch"], sys.modules["megatron.core.utils"] = MagicMock(), MagicMock()
    sys.modules["torch"].utils.data.Dataset = object
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    dataset = IndexedDataset(file.removesuffix(".bin"))
    assert dataset.document_indices.tolist() == list(range(len(dataset) + 1))
    return [dataset[index].tolist() for index in range(len(dataset))]


def datatrove(file):
    from datatrove.tools.check_dataset import load_dataset_bytes, load_doc_ends

    first_line, count, _ = Path(f"{file}.metadata").read_text().splitlines()
    width, ends = int(first_line.split("|")[1]), load_doc_ends(Path(f"{file}.index").open("rb"))  # noqa: SIM115
    assert int(count) == ends[-1]
    documents = load_dataset_bytes(Path(file).open("rb"), ends, width)  # noqa: SIM115
    return [np.frombuffer(document, f"<u{width}").tolist() for document in documents]


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[2] / ".tools" / "readers"))
    read = {"megatron": megatron, "datatrove": datatrove}[sys.argv[1]]
    print(json.dumps([document for file in sys.argv[2:] for document in read(file)]))
