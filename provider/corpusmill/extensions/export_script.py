"""Converts a Hugging Face model's folder: `python export_script.py TASK FOLDER OUTPUT`.

It runs in the exporter's own environment, which has `transformers` and no corpusmill.
"""

import sys
from pathlib import Path


def convert_tokenizer(folder: Path, output: Path) -> None:
    from transformers import AutoTokenizer

    AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer.save(str(output))


def export_model(task: str, folder: Path, output: Path) -> None:
    import torch
    import transformers
    from optimum.exporters.onnx import onnx_export_from_model

    loader = {
        "feature-extraction": transformers.AutoModel,
        "text-classification": transformers.AutoModelForSequenceClassification,
        "text-generation": transformers.AutoModelForCausalLM,
        "token-classification": transformers.AutoModelForTokenClassification,
    }[task]
    # ONNX Runtime recognizes and fuses only the plain form of attention.
    model, loading = loader.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager", trust_remote_code=False, output_loading_info=True
    )
    # `transformers` fills in missing weights at random, and such a model would score at random.
    if missing := [name for name in loading["missing_keys"] if not name.startswith("pooler.")]:
        sys.exit(f"It was not trained for {task}: it has no weights for {min(missing)}")
    onnx_export_from_model(model, output.parent, task=task, monolith=True, do_validation=False)
    if any(output.parent.glob("*.onnx_data")):
        sys.exit("It is larger than the 2 GB that one ONNX file holds")


if __name__ == "__main__":
    task, folder, output = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    if task == "tokenizer":
        convert_tokenizer(folder, output)
    else:
        export_model(task, folder, output)
