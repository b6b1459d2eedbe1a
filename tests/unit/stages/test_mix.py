import random
import re
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.errors import UserError
from corpusmill.recipe.mix import Mix
from corpusmill.stages.mix import dealing
from corpusmill.stages.mix.packing import pack
from tests.support.data import byte_tokenizer, chat, prose, write_jsonl

WEIGHTS = {"web": 0.6, "papers": 0.25, "chats": 0.15}


@pytest.fixture
def mix(mill, tmp_path, monkeypatch):
    """Several shards of each source, and several rounds of files."""
    monkeypatch.setattr("corpusmill.stages.plan.run.shard_size", lambda total: 120_000)
    monkeypatch.setattr(dealing, "FILE_BYTES", 100_000)
    monkeypatch.setattr(dealing, "FAN_OUT", 3)
    sizes = random.Random(1).randint
    records = {
        "web": [prose(n, sizes(3, 40)) for n in range(2500)],
        "papers": [prose(-n, sizes(30, 90)) for n in range(1, 101)],
        "chats": [chat(prose(f"q{n}", 3), prose(f"a{n}", sizes(2, 12))) for n in range(400)],
    }
    sources = {name: {"input": write_jsonl(mill.input / f"{name}.jsonl", own)} for name, own in records.items()}

    def run(**settings):
        tokenize = {"tokenizer": tmp_path / "bytes"}
        return mill.curate(sources=sources, tokenize=tokenize, mix={"weights": WEIGHTS} | settings)

    run.decode = byte_tokenizer(tmp_path / "bytes")
    return run


def shares(rows):
    tokens = Counter()
    for row in rows:
        tokens[row["source_name"]] += row["tokens"]
    return {name: count / tokens.total() for name, count in tokens.items()}


@pytest.mark.parametrize("length", [None, 512])
def test_a_mix_keeps_its_promises(mix, length):
    dataset = mix(tokens="400k", max_repeats=3, validation=0.02, sequence_length=length)
    (rows, sequences), (held, _) = dataset.mix(), dataset.mix("validation")
    assert len(list(dataset.path.glob("mix/train/*.bin"))) >= 8
    assert sum(sequences) == pytest.approx(400_000, abs=300)
    assert shares(rows) == pytest.approx(WEIGHTS, abs=0.001)
    tenths = np.cumsum([row["tokens"] for row in rows]) * 10 // (sum(sequences) + 1)
    for tenth in range(10):
        assert shares(row for row, own in zip(rows, tenths, strict=True) if own == tenth) == pytest.approx(
            WEIGHTS, abs=0.03
        )

    assert Counter(row["source_name"] for row in held) == {"web": 50, "papers": 2, "chats": 8}
    assert not {row["id"] for row in held} & {row["id"] for row in rows}
    places = defaultdict(list)
    for place, row in enumerate(rows):
        places[row["id"]].append(place / len(rows))
    assert {(id.partition(".")[0], len(own)) for id, own in places.items()} == {
        ("web", 1),
        ("papers", 2),
        ("papers", 3),
        ("chats", 1),
        ("chats", 2),
    }
    assert min(later - earlier for own in places.values() for earlier, later in pairwise(own)) > 0.1
    web = [int(row["id"].rpartition(":")[2]) for row in rows if row["source_name"] == "web"]
    assert abs(np.corrcoef(web, range(len(web)))[0, 1]) < 0.1

    documents = dataset.documents
    for row in rows + held:
        said = mix.decode(np.array(row["ids"])[np.array(row["mask"], bool)])
        document = documents[row["id"]]
        assert said == (document["messages"] or [{"content": document["text"]}])[-1]["content"] + "<|endoftext|>"
    if length:
        assert max(sequences) == length
        assert sum(sequences) > 0.99 * length * len(sequences)
    else:
        assert sequences == [row["tokens"] for row in rows]


def test_the_size_is_by_default_the_most_without_a_repeat_and_more_is_refused_with_the_largest(mix):
    dataset = mix()
    rows, sequences = dataset.mix()
    assert len({row["id"] for row in rows}) == len(rows)
    assert sum(row["source_name"] == "papers" for row in rows) == 100
    with pytest.raises(UserError, match="the source papers") as refusal:
        mix(tokens="1B", max_repeats=2)
    largest = int(re.search(r"has ([\d,]+) tokens\.$", str(refusal.value))[1].replace(",", ""))
    assert largest == pytest.approx(2 * sum(sequences), abs=100)
    assert max(Counter(row["id"] for row in mix(tokens=largest, max_repeats=2).mix()[0]).values()) == 2


def test_new_weights_rerun_only_the_mix_and_the_seed_decides_the_order(mix, mill):
    first = mix(tokens="50k")
    assert shares(mix(tokens="50k", weights={"web": 3, "papers": 1, "chats": 0}).mix()[0]) == pytest.approx(
        {"web": 0.75, "papers": 0.25}, abs=0.005
    )
    assert mill.redone() == ["mix", "publish"]
    assert mix(tokens="50k", seed=2).mix()[0] != first.mix()[0]
    assert mix(tokens="50k").path == first.path


def test_copies_of_a_text_stay_in_one_split_when_dedup_is_off(mill, tmp_path):
    byte_tokenizer(tmp_path / "bytes")
    files = {
        name: write_jsonl(mill.input / f"{name}.jsonl", [prose(n % kinds, 5) for n in range(60)])
        for name, kinds in (("a", 20), ("b", 5))
    }
    dataset = mill.curate(
        sources={name: {"input": file} for name, file in files.items()},
        tokenize={"tokenizer": tmp_path / "bytes"},
        mix={"validation": 0.2},
    )
    train, held = ({tuple(row["ids"]) for row in dataset.mix(split)[0]} for split in ("train", "validation"))
    assert (len(train | held), len(held) in (4, 5), train & held) == (20, True, set())


@pytest.mark.parametrize(
    ("given", "tokens"), [("100B", 10**11), ("1.5t", 15 * 10**11), ("1e9", 10**9), (7, 7), (2e3, 2000)]
)
def test_a_number_of_tokens_as_people_write_it(given, tokens):
    assert Mix(tokens=given).tokens == tokens


@given(st.lists(st.tuples(st.integers(1, 300), st.booleans()), min_size=1, max_size=80), st.integers(2, 128))
def test_packing_loses_nothing_and_cuts_no_chat_that_fits(documents, limit):
    lengths, is_chat = map(np.array, zip(*documents, strict=True))
    order, sequences = pack(lengths, limit, is_chat)
    assert sorted(order) == list(range(len(lengths)))
    assert (sequences.sum(), sequences.min() > 0, sequences.max() <= limit) == (lengths.sum(), True, True)
    ends, borders = np.cumsum(lengths[order]), np.cumsum(sequences)
    is_cut = np.searchsorted(borders, ends - lengths[order], "right") != np.searchsorted(borders, ends)
    assert not (is_cut & is_chat[order] & (lengths[order] <= limit)).any()


@pytest.mark.parametrize(("median", "spread", "most_cut"), [(500, 1, 0), (8000, 1, 0), (1200, 0.05, 1)])
def test_packing_wastes_under_a_hundredth_and_seldom_cuts_what_would_fit(median, spread, most_cut):
    lengths = np.random.default_rng(1).lognormal(np.log(median), spread, 8000).astype(int) + 1
    order, sequences = pack(lengths, 2048, np.zeros(len(lengths), bool))
    assert lengths.sum() > 0.99 * 2048 * len(sequences)
    ends, borders = np.cumsum(lengths[order]), np.cumsum(sequences)
    is_cut = np.searchsorted(borders, ends - lengths[order], "right") != np.searchsorted(borders, ends)
    assert is_cut[lengths[order] <= 2048].mean() <= most_cut
