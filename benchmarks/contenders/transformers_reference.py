"""What `transformers` makes of texts, in the exporter's environment: `python transformers_reference.py TASK MODEL`.

The texts come as JSON on the standard input.
"""

import json
import sys
import time
from typing import Any

import torch
import transformers


def classify(model: str, texts: list[str]) -> dict[str, Any]:
    """At the pipeline's better speed: text by text, or in batches of texts that are sorted by length."""
    pipeline = transformers.pipeline("text-classification", model, top_k=None, truncation=True, device="cpu")
    pipeline(texts[:2])
    seconds, found = [], {}
    for size in (16, 1):
        started, ordered = time.process_time(), sorted(texts, key=len)
        found = dict(zip(ordered, pipeline(ordered, batch_size=size), strict=True))
        seconds.append(time.process_time() - started)
    return {"seconds": min(seconds), "answer": [{one["label"]: one["score"] for one in found[text]} for text in texts]}


def perplexity(model: str, texts: list[str]) -> dict[str, Any]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    network = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    started = time.process_time()
    with torch.no_grad():
        encoded = (tokenizer(text, truncation=True, max_length=512, return_tensors="pt").input_ids for text in texts)
        answer = [network(ids, labels=ids).loss.exp().item() for ids in encoded]
    return {"seconds": time.process_time() - started, "answer": answer}


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(json.dumps({"classify": classify, "perplexity": perplexity}[sys.argv[1]](sys.argv[2], json.load(sys.stdin))))
