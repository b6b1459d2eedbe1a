"""dedup.semantic with a real model."""

import re

import numpy as np
import onnxruntime
import pytest
from tokenizers import Tokenizer

from corpusmill.errors import UserError
from corpusmill.store.models import fetch_from_hub
from tests.support.data import ARTICLES, Dataset, write_jsonl

MODEL = "Xenova/all-MiniLM-L6-v2"
FERRY = "The ferry to the islands leaves the harbour at seven each morning, unless there is thick fog."
REWORDED = "Unless the fog is thick, the island ferry departs from the harbour every morning at seven."
ENGLISH = [text for id, text in ARTICLES.items() if id.startswith("en-")]


def reasons(mill, texts, language=False, **settings):
    write_jsonl(mill.input / "a.jsonl", [{"id": n, "text": text} for n, text in enumerate(texts)])
    return mill.curate(dedup={"exact": False, "fuzzy": False, "semantic": settings}, language=language).reasons


def test_the_similarity_is_that_of_mean_pooling(mill):
    tokenizer = Tokenizer.from_file(fetch_from_hub(MODEL, "tokenizer.json")).compile()
    session, vectors = onnxruntime.InferenceSession(fetch_from_hub(MODEL, "onnx/model.onnx")), []
    for ids in (tokenizer.encode(text, padding=None, truncation=None).ids for text in (FERRY, REWORDED)):
        inputs = {"input_ids": [ids], "attention_mask": [[1] * len(ids)], "token_type_ids": [[0] * len(ids)]}
        vectors.append((vector := session.run(None, inputs)[0][0].mean(axis=0)) / np.linalg.norm(vector))
    similarity = float(vectors[0] @ vectors[1])
    assert similarity > 0.9
    assert reasons(mill, [FERRY, REWORDED], threshold=similarity - 1e-4) == {"1": "semantic_duplicate"}
    assert reasons(mill, [FERRY, REWORDED], threshold=similarity + 1e-4) == {}


@pytest.mark.parametrize("static", [False, True])
def test_a_long_text_goes_only_if_it_is_alike_throughout(mill, static):
    opening = " ".join(ENGLISH[:4])
    first, other = (f"{opening} {' '.join(rest)}" for rest in (ENGLISH[4:6], ENGLISH[6:8]))
    texts = [first, other, first.replace(" the ", " this ").replace(" and ", " or ")]
    texts += [f"Abel, A B and Carr, C D and Ely, E F. {title}" for title in ("Stroke in smokers.", "Tides of Wales.")]
    assert reasons(mill, texts, static=static) == {"2": "semantic_duplicate"}


@pytest.mark.parametrize("language", [False, True])
def test_an_english_model_judges_no_other_language_and_no_numbers(mill, language):
    texts = [text for id, text in ARTICLES.items() if re.fullmatch(r"(?!en)[a-z]{2}-\d", id)]
    texts += [", ".join(map(str, np.random.default_rng(seed).random(40).round(2))) for seed in range(3)]
    assert reasons(mill, texts, language, threshold=0.5) == {}
    assert Dataset(mill.output).report["not_embedded"] == len(texts) > 10


def test_plan_refuses_a_threshold_that_unrelated_sentences_reach(mill):
    with pytest.raises(UserError, match=r"two unrelated sentences a similarity of 0\.[5-9]"):
        reasons(mill, [FERRY], pooling="cls", threshold=0.5)


def test_plan_refuses_windows_that_the_model_cannot_take(mill, tmp_path):
    (folder := tmp_path / "model").mkdir()
    for name in ("onnx/model.onnx", "tokenizer.json"):
        (folder / name.removeprefix("onnx/")).symlink_to(fetch_from_hub(MODEL, name))
    (folder / "config.json").write_text("{}")
    with pytest.raises(UserError, match="fails on a text of 600 tokens"):
        reasons(mill, [FERRY], model=folder, max_tokens=600)
