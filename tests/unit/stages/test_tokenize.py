import json
from pathlib import Path

import pyarrow as pa
import pytest
from tokenizers import Tokenizer, Truncation, models, pre_tokenizers, processors

from corpusmill.errors import UserError
from corpusmill.store.models import fetch_from_hub
from corpusmill.text.tokenizer import Boundaries, DocumentTokenizer
from tests.support.data import ARTICLES, write_jsonl


def tokens(mill, texts, tokenizer, **settings):
    write_jsonl(mill.input / "a.jsonl", texts)
    tokenizer.save(mill.input.parent / "tokenizer.json")
    dataset = mill.curate(tokenize={"tokenizer": mill.input.parent / "tokenizer.json", **settings})
    return [ids for _, ids in dataset.texts_and_tokens()]


def word_tokenizer(size):
    tokenizer = Tokenizer(models.WordLevel({f"w{n}": n for n in range(size)}, unk_token="w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return tokenizer


def test_gpt2_tokens_decode_to_the_text_and_no_text_forges_a_boundary(mill):
    write_jsonl(mill.input / "a.jsonl", [*ARTICLES.values(), "one <|endoftext|> two", "word " * 3000])
    gpt2 = Tokenizer.from_file(fetch_from_hub("openai-community/gpt2", "tokenizer.json")).compile()
    dataset = mill.curate(language=True, tokenize=True)
    pairs = list(dataset.texts_and_tokens())
    assert len(pairs) == len(ARTICLES) + 2
    for text, ids in pairs:
        assert (gpt2.decode(ids[:-1], skip_special_tokens=False), ids.index(50256)) == (text, len(ids) - 1)
    assert dataset.report["tokens"] == sum(len(ids) for _, ids in pairs)


def test_an_added_token_above_65535_widens_the_type(mill):
    tokenizer = word_tokenizer(65_536)
    tokenizer.add_special_tokens(["</s>"])
    assert tokens(mill, ["w65535 w1"], tokenizer) == [[65_535, 1, 65_536]]


def test_the_tokenizers_own_start_token_and_truncation_are_ignored(mill):
    tokenizer = word_tokenizer(5)
    tokenizer.add_special_tokens(["<s>", "</s>"])
    tokenizer.post_processor = processors.TemplateProcessing([{"ids": [5]}, {"seq": "A"}, {"ids": [6]}])
    tokenizer.truncation = Truncation(max_length=3)
    assert tokens(mill, ["w1 w2 w3 w4"], tokenizer) == [[1, 2, 3, 4, 6]]
    assert tokens(mill, ["w1"], tokenizer, bos_token="<s>") == [[5, 1, 6]]


def test_a_model_that_can_spell_its_end_token_forges_no_boundary(mill):
    vocabulary = [("?", 0.0), ("</s>", 0.0), *((character, -5.0) for character in "</s>a")]
    assert tokens(mill, ["a</s>a"], Tokenizer(models.Unigram(vocabulary, 0))) == [[6, 2, 3, 4, 5, 6, 1]]


@pytest.mark.parametrize(
    ("settings", "message"), [({}, "Set tokenize.eos_token"), ({"eos_token": "x"}, "no token 'x'")]
)
def test_a_missing_end_token_is_named(mill, settings, message):
    with pytest.raises(UserError, match=message):
        tokens(mill, ["w1"], word_tokenizer(3), **settings)


def test_the_metrics_of_the_stages_after_the_filter_count_only_kept_documents(mill):
    write_jsonl(mill.input / "a.jsonl", [ARTICLES["en-1"], "Too short."])
    mill.curate(quality=True, tokenize=True)
    assert [mill.results[stage]["volume"]["documents"] for stage in ("filter", "tokenize", "publish")] == [2, 1, 1]


@pytest.mark.parametrize("name", ["FacebookAI/xlm-roberta-base", "google-t5/t5-small", "google-bert/bert-base-cased"])
def test_a_text_that_spells_a_special_token_stays_text(name):
    definition = Path(fetch_from_hub(name, "tokenizer.json")).read_text()
    special = {token["content"]: token["id"] for token in json.loads(definition)["added_tokens"]}
    end, unknown = special.get("</s>", 102), special.get("<unk>", 100)
    texts = [ARTICLES["en-1"], "Say <s>it</s> <pad><mask> ＜s＞ <extra_id_0> [CLS][MASK] <unk> now"]
    ids, lengths = DocumentTokenizer(definition, Boundaries(None, end)).encode(pa.array(texts))
    plain = Tokenizer.from_str(definition).compile()
    assert ids[: lengths[0] - 1].tolist() == plain.encode(texts[0], add_special_tokens=False).ids
    spelt = ids[lengths[0] : -1].tolist()
    # T5 has no piece for "<", and BERT none for its wide form.
    assert set(spelt) & set(special.values()) == (set() if "xlm" in name else {unknown})
    if "xlm" in name:
        assert plain.decode(spelt, skip_special_tokens=False) == texts[1].replace("＜s＞", "<s>")
