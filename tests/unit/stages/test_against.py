import json
import shutil
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpusmill.errors import UserError
from corpusmill.formats.index import SETTINGS
from corpusmill.stages.shared import groups, lookup
from corpusmill.text import minhash
from tests.support.damage import DAMAGE
from tests.support.data import prose, words, write_jsonl
from tests.support.inline import Mill


def near(seed):
    return prose(seed) + " and one more"


def publish(folder, texts, **settings):
    mill = Mill(folder)
    write_jsonl(mill.input / "a.jsonl", [{"id": id, "text": text} for id, text in texts.items()])
    return mill, mill.curate(**settings)


def twins(dataset):
    return {id: (row["reason"], row["duplicate_of"], row["duplicate_in"]) for id, row in dataset.dropped.items()}


@pytest.mark.parametrize("documents_per_group", [2, 1000])
def test_d9_only_the_later_run_loses_documents_and_each_row_names_the_earlier_one(
    tmp_path, monkeypatch, documents_per_group
):
    monkeypatch.setattr(groups, "DOCUMENTS_PER_GROUP", documents_per_group)
    a, first = publish(tmp_path / "a", {f"a{n}": prose(n) for n in range(3)}, dedup=True)
    c, third = publish(tmp_path / "c", {"c0": prose(0), "c1": near(1), "c7": prose(7)})
    content = first.content()
    texts = {"b0": prose(0), "b1": near(2), "b2": near(2), "b3": prose(9), "b4": near(9), "b7": near(7)}
    b, second = publish(tmp_path / "b", texts, dedup={"against": [a.output, third.path]})
    assert list(second.documents) == ["b3"]
    assert twins(second) == {
        "b0": ("exact_duplicate", "a0", str(first.path)),
        "b1": ("near_duplicate", "a2", str(first.path)),
        "b2": ("exact_duplicate", "a2", str(first.path)),
        "b4": ("near_duplicate", "b3", None),
        "b7": ("near_duplicate", "c7", str(third.path)),
    }
    assert (second.report["duplicates_of_earlier"], second.report["documents"]["read"]) == (4, 6)
    assert first.content() == content
    assert b.curate(dedup={"against": [a.output, c.output]}).documents == second.documents
    assert [row["id"] for row in second.rows("index")] == ["b3"]


def test_an_earlier_document_counts_even_if_it_resembles_another_earlier_one(tmp_path):
    stock = words(1, 500)
    links = [" ".join(stock[start : start + 400]) for start in (0, 28, 56)]
    a, _ = publish(tmp_path / "a", {"first": links[0], "second": links[1]})
    _, later = publish(tmp_path / "b", {"third": links[2]}, dedup={"against": a.output})
    assert later.dropped["third"]["duplicate_of"] == "second"


def test_the_index_holds_kept_documents_as_they_were_before_redaction(tmp_path):
    texts = {"mail": prose(1) + " ann@example.org", "short": "too short"}
    a, first = publish(tmp_path / "a", texts, pii=True, quality=True)
    assert "ann@" not in first.documents["mail"]["text"]
    _, later = publish(tmp_path / "b", texts, dedup={"fuzzy": False, "against": a.output})
    assert (later.reasons, list(later.documents)) == ({"mail": "exact_duplicate"}, ["short"])


def test_the_threshold_is_the_later_runs_own(tmp_path):
    stock = words(1, 500)
    a, _ = publish(tmp_path / "a", {"a": " ".join(stock[:400])}, dedup=True)
    for threshold, kept in ((0.9, 1), (0.5, 0)):
        dedup = {"fuzzy": {"threshold": threshold}, "against": a.output}
        assert len(publish(tmp_path / str(threshold), {"b": " ".join(stock[70:470])}, dedup=dedup)[1].documents) == kept


def test_a_set_that_kept_nothing_can_be_named(tmp_path):
    a, _ = publish(tmp_path / "a", {"a": "short"}, quality=True)
    assert list(publish(tmp_path / "b", {"b": "short"}, dedup={"against": a.output})[1].documents) == ["b"]


def test_what_cannot_be_compared_is_refused_by_its_cause(tmp_path):
    a, first = publish(tmp_path / "a", {"a": prose(1)})
    b, _ = publish(tmp_path / "b", {"b": prose(1)})
    (tmp_path / "link").symlink_to(b.output)

    def refused(against, message):
        with pytest.raises(UserError, match=message):
            b.curate(dedup={"against": against})

    refused(b.output, "the recipe's own output")
    refused(tmp_path / "link", "this run's own output")
    refused(a.input, "nothing is published")
    manifest = first.path / "index" / "_manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"settings": SETTINGS | {"seed": 42}}))
    refused(a.output, r"other MinHash settings \(seed 42 for 1\)")
    shutil.rmtree(first.path / "index")
    refused(a.output, "it has no index. Run its recipe again")
    shutil.rmtree(first.path)
    refused(a.output, "no such data set")


@pytest.mark.parametrize("documents_per_group", [1, 1000])
def test_indexes_of_both_versions_match_what_is_like_their_documents(tmp_path, monkeypatch, documents_per_group):
    monkeypatch.setattr(groups, "DOCUMENTS_PER_GROUP", documents_per_group)

    def with_signs(seed):
        return prose(seed).replace(" ", " é + ")

    with monkeypatch.context() as as_released:
        as_released.setattr(
            minhash, "signatures", partial(lambda sign, texts, _: sign(texts, False), minhash.signatures)
        )
        as_released.setitem(SETTINGS, "shingles_version", 1)
        old, _ = publish(tmp_path / "old", {"old": with_signs(0)})
    new, _ = publish(tmp_path / "new", {"new": with_signs(1)})
    texts = {"a": with_signs(0) + " Bye.", "b": with_signs(0) + " Bye.", "c": with_signs(1) + " Bye."}
    texts |= {"d": "The answer is +3.", "e": "The answer is -3.", "f": "The ａｎｓｗｅｒ is -3."}
    _, dataset = publish(tmp_path / "own", texts, dedup={"against": [old.output, new.output]})
    assert {id: twin[1] for id, twin in twins(dataset).items()} == {"a": "old", "b": "old", "c": "new", "f": "e"}


def test_stored_indexes_stay_comparable(tmp_path):
    """If this fails, digests or signatures have changed, and released indexes need the old ones."""
    text = "One two three, four fïve six 七八 nine."
    [row] = publish(tmp_path, {"a": text})[1].rows("index")
    assert (row["digest"].hex()[:16], row["signature"].hex()[:16]) == ("1fb269d567fe40ae", "d48faa0ace39a51e")
    unfolded = minhash.signatures(pa.array([text]), folds=False).tobytes().hex()
    assert (unfolded[:16], unfolded[-16:]) == ("d77ee7047323d717", "65d95f2f57d58407")
    own = [minhash.SCHEME, minhash.SEED, minhash.PERMUTATIONS, minhash.SHINGLE_WORDS]
    assert [SETTINGS[name] for name in ("scheme", "seed", "permutations", "shingle_words")] == own


@pytest.mark.parametrize("is_in_a_series", [False, True])
def test_only_the_earlier_documents_that_could_be_twins_are_fetched(tmp_path, monkeypatch, is_in_a_series):
    monkeypatch.setattr(lookup, "KEYS_PER_ROW_GROUP", 16)
    monkeypatch.setattr(groups, "DOCUMENTS_PER_GROUP", 100)
    zero, _ = publish(tmp_path / "zero", {"zero": prose(5000)})
    settings = {"dedup": {"against": zero.output}} if is_in_a_series else {}
    a = Mill(tmp_path / "a")
    for file in range(4):
        write_jsonl(a.input / f"{file}.jsonl", [{"id": n, "text": prose(n)} for n in range(file * 90, file * 90 + 90)])
    assert bool(list(a.curate(**settings).path.glob("index/_bands*/*"))) == is_in_a_series
    texts = {"copy": prose(70), "near": near(333), "new": prose(999)}
    b, later = publish(tmp_path / "b", texts, dedup={"against": a.output})
    assert {id: twin for id, (_, twin, _) in twins(later).items()} == {"copy": "70", "near": "333"}
    fetched = [pq.read_table(file)["id"].to_pylist() for file in b.output.glob("work/earlier_documents/*.parquet")]
    assert sorted(fetched) == [["333"], ["70"]]


@pytest.mark.parametrize("pattern", ["index/_digests/*", "index/part-*"])
@pytest.mark.parametrize("damage", ["cut", "deleted"])
def test_a_damaged_earlier_index_is_refused(tmp_path, pattern, damage):
    zero, _ = publish(tmp_path / "zero", {"zero": prose(5000)})
    a, first = publish(tmp_path / "a", {"a": prose(1)}, dedup={"against": zero.output})
    DAMAGE[damage](next(first.path.glob(pattern)))
    with pytest.raises(UserError, match=str(first.path)):
        publish(tmp_path / "b", {"b": prose(1)}, dedup={"against": a.output})


@pytest.mark.parametrize("pattern", ["index/_digests/*", "index/part-*"])
def test_a_changed_bit_in_an_index_files_footer_is_noticed_and_nothing_of_it_is_reused(tmp_path, pattern):
    zero, _ = publish(tmp_path / "zero", {"zero": prose(5000)})
    a, first = publish(tmp_path / "a", {"a": prose(1)}, dedup={"fuzzy": False, "against": zero.output})
    file, b = next(first.path.glob(pattern)), Mill(tmp_path / "b")
    write_jsonl(b.input / "a.jsonl", [{"id": "copy", "text": prose(1)}, {"id": "new", "text": prose(2)}])
    content, dedup = file.read_bytes(), {"fuzzy": False, "against": a.output}
    for position in range(len(content) - pq.read_metadata(file).serialized_size, len(content), 151):
        file.write_bytes(content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :])
        with pytest.raises(UserError, match="is missing or damaged"):
            b.curate(dedup=dedup)
    file.write_bytes(content)
    assert list(b.curate(dedup=dedup).documents) == ["new"]


def test_a_set_that_takes_the_place_of_another_is_read_anew(tmp_path):
    place, b = tmp_path / "datasets" / "current", Mill(tmp_path / "b")
    write_jsonl(b.input / "a.jsonl", [{"id": str(number), "text": prose(number)} for number in (1, 2)])
    for gone in (1, 2):
        shutil.rmtree(place, ignore_errors=True)
        shutil.copytree(publish(tmp_path / str(gone), {"a": prose(gone)})[1].path, place)
        assert list(b.curate(dedup={"fuzzy": False, "against": place}).dropped) == [str(gone)]
