import io
import sys
from pathlib import Path

import kenlm
import numpy as np
import pytest
from rich.console import Console
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from benchmarks.perplexity import write_arpa
from corpusmill.cli.explain import explain
from corpusmill.errors import UserError
from corpusmill.text.perplexity import normalized
from tests.support.data import ARTICLES, write_jsonl
from tests.support.tiny_models import ARPA, write_toxicity_model, write_transformer

BINARY = Path(__file__).with_name("tiny.arpa.bin")
"""`ARPA`, through KenLM's `build_binary`."""


@pytest.fixture
def arpa(tmp_path):
    (path := tmp_path / "tiny.arpa").write_text(ARPA)
    return path


def perplexities(mill, texts, **settings):
    write_jsonl(mill.input / "a.jsonl", texts)
    return [row["perplexity"] for row in mill.curate(perplexity=settings).rows("signals")]


@pytest.mark.parametrize("is_binary", [False, True])
def test_each_line_is_a_sentence(mill, arpa, is_binary):
    texts = ["the cat", "cat the\u00a0dog", "the cat\r\n\n \ncat", "the\0cat", " "]
    reference = kenlm.Model(str(arpa))
    expected = [10 ** (1.5 / 3), reference.perplexity(texts[1]), 10 ** ((1.5 + 3.25) / 5), 10 ** (1.5 / 3)]
    *found, blank = perplexities(mill, texts, model=BINARY if is_binary else arpa)
    assert (found, blank) == (pytest.approx(expected, rel=1e-3), None)


def test_sentencepiece_gets_the_text_as_ccnet_spells_it(mill, tmp_path):
    assert normalized(" “Café” No. ４2…\nİt’s—so\t") == '"cafe" no. 00...it\'s - so'
    known = list(map(normalized, ARTICLES.values()))
    with (vocabulary := tmp_path / "sp.model").open("wb") as file:
        SentencePieceTrainer.train(sentence_iterator=iter(known), model_writer=file, model_type="char", minloglevel=2)
    cut = SentencePieceProcessor(model_file=str(vocabulary)).encode_as_pieces
    model = write_arpa(tmp_path / "pieces.arpa", map(cut, known), 3)
    expected = kenlm.Model(str(model)).perplexity(" ".join(cut("the cafe has 00 seats")))
    found = perplexities(mill, ["The Café has 12 \nseats"], model=model, sentencepiece=vocabulary)
    assert found == pytest.approx([expected], rel=1e-3)


def test_a_causal_model_predicts_each_token_but_the_first_up_to_max_tokens(mill, tmp_path):
    def likeliest(token):
        return np.log(np.where(np.arange(6) == token, 0.5, 0.1))

    model = write_transformer(tmp_path / "lm", {"the": likeliest(5), "cat": likeliest(3)}, likeliest(4))
    found = perplexities(mill, ["the cat", "cat the", "cat " * 6, "cat " * 6 + "the"], model=model, max_tokens=8)
    assert found == pytest.approx([2, 10, *[(10**6 * 2) ** (1 / 7)] * 2], rel=1e-3)


def test_one_source_ranks_by_it_in_the_models_languages(mill, arpa):
    texts = {"likely": "the cat " * 20 + ARTICLES["en-1"], "odd": ARTICLES["en-2"], "de": ARTICLES["de-1"]}
    web = write_jsonl(mill.input / "web.jsonl", [{"id": id, "text": text} for id, text in texts.items()])
    scored = {"perplexity": {"model": arpa, "languages": "en"}, "filter": {"perplexity": {"bottom": 0.5}}}
    other = write_jsonl(mill.input / "other.jsonl", [{"id": "other", "text": "the cat"}])
    dataset = mill.curate(language=True, sources={"web": {"input": web, **scored}, "other": {"input": other}})
    assert dataset.reasons == {"odd": "perplexity_not_in_bottom"}
    assert {id for id, row in dataset.documents.items() if row["perplexity"] is None} == {"de", "other"}
    assert "perplexity" in [chart["signal"] for chart in dataset.report["signals"]]
    explain(console := Console(file=io.StringIO(), width=200), str(mill.output), "odd")
    assert "perplexity_not_in_bottom" in console.file.getvalue()


def test_an_input_field_gives_up_the_name_only_to_the_section(mill, arpa):
    write_jsonl(mill.input / "a.jsonl", [{"text": "the cat", "perplexity": 7}])
    assert mill.curate().rows("documents")[0]["perplexity"] == 7
    [row] = mill.curate(perplexity={"model": arpa}).rows("documents")
    assert (row["perplexity"], row["input_perplexity"]) == (3.162, 7)
    mill.curate(perplexity={"model": arpa}, filter={"perplexity": {"max": 100}})
    assert mill.count("annotations") == 0


def test_plan_refuses_what_would_fail_later(mill, arpa, tmp_path):
    text, classifier = write_jsonl(mill.input / "a.jsonl", ["the cat"]), write_toxicity_model(tmp_path / "judge")
    for settings, said in [
        ({"model": text}, "not a whole KenLM file"),
        ({"model": tmp_path / "none.arpa"}, "does not exist"),
        ({"model": arpa, "sentencepiece": text}, "not a SentencePiece model"),
        ({"model": classifier}, "not a language model"),
        ({"model": classifier, "sentencepiece": text}, "sentencepiece is for KenLM"),
    ]:
        with pytest.raises(UserError, match=f"perplexity: .*{said}"):
            mill.stages(["plan"], perplexity=settings)
    with pytest.raises(UserError, match="needs the perplexity section"):
        mill.recipe(filter={"perplexity": {"max": 100}})


def test_plan_names_the_extra_that_is_missing(mill, arpa, monkeypatch):
    write_jsonl(mill.input / "a.jsonl", ["the cat"])
    monkeypatch.setitem(sys.modules, "kenlm", None)
    with pytest.raises(UserError, match=r"corpusmill\[perplexity\]"):
        mill.stages(["plan"], perplexity={"model": arpa})
