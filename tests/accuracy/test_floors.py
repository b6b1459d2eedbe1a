"""The accuracy benchmark's figures, held to their floors."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest
import tldextract

from benchmarks.accuracy import duplicates, language, pii, rules, toxicity
from benchmarks.accuracy.hard_negatives import finds, hard_negatives, size_of
from benchmarks.accuracy.jaccard import similarities
from benchmarks.contenders import corpusmill, presidio
from benchmarks.inputs import ENGLISH, MANUALS, corpus, in_files, write
from benchmarks.web.pages import passage_scores, trafilatura_pages
from benchmarks.web.report import main_text
from corpusmill.recipe.signals import PII_ENTITIES
from corpusmill.text.cld2 import Cld2
from tests.support.data import outside_data


@pytest.fixture(autouse=True)
def data():
    for name in ("corpus", "labelled", "reference", "web"):
        outside_data(name)


def test_language_of_sentences():
    assert language.accuracy(Cld2()) >= 0.968
    assert language.confidently_wrong(Cld2()) <= 0.02


def test_main_text_of_held_out_pages():
    pages = trafilatura_pages(held_out=True)
    assert passage_scores(pages, [main_text("corpusmill", page.html) for page in pages])[2] >= 0.9


def test_manuals_references_and_tables_hold_next_to_no_numbers_of_people():
    sets = hard_negatives(half=1)
    for texts in (sets[name] for name in ("manuals", "references", "tables of numbers")):
        wrong = [found for found in finds(texts) if found[0] not in ("EMAIL_ADDRESS", "IP_ADDRESS", "SECRET")]
        assert len(wrong) <= max(size_of(texts) / 5, 1), wrong


@pytest.mark.parametrize(
    "labelled", [pii.Labelled.read, lambda: pii.Labelled.read().between_cjk()], ids=["plain", "cjk"]
)
def test_pii_recall_and_precision(labelled):
    labelled = labelled()
    ours = labelled.ours()
    for kind in PII_ENTITIES:
        recall, precision = pii.recall_and_precision(labelled, ours, kind)
        assert recall >= 0.95, kind
        assert precision >= 0.9, kind


def test_no_labelled_span_is_missed_that_plain_presidio_finds(tmp_path, monkeypatch):

    monkeypatch.setattr(tldextract, "extract", tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None))
    labelled = pii.Labelled.read()
    theirs = presidio.pii(write(tmp_path / "in", [pa.table({"text": labelled.texts})]), tmp_path)()
    ours = labelled.ours()
    for kind in PII_ENTITIES:
        hits = list(zip(*(pii.matched(labelled.spans, own, kind) for own in (ours, theirs)), strict=True))
        assert (True, True) in hits
        assert (False, True) not in hits, kind


def test_the_fineweb_rules_agree_with_datatrove():
    assert rules.agreement_with_the_reference(corpus().filter(ENGLISH)) >= 0.98
    assert rules.agreement_with_the_reference(corpus().filter(ENGLISH & MANUALS)) >= 0.95


@pytest.mark.parametrize("settings", [{}, {"preset": "fineweb2", "language": {"model": "cld2"}}], ids=str)
def test_every_language_keeps_its_clean_articles(settings):
    kept = rules.articles_kept(**settings)
    assert len(kept) == 12
    assert min(kept.values()) >= 0.9, kept


def test_manuals_are_not_toxic():
    removed, manuals = toxicity.manuals_removed()
    assert removed < 0.005 * manuals


def test_dedup_against_exact_similarity(tmp_path):
    documents = duplicates.with_planted(corpus().filter(pc.utf8_length(pc.field("text")) < 4000).slice(0, 4000))
    ids, similar = documents["id"].to_pylist(), similarities(documents["text"].to_pylist(), duplicates.FLOOR)
    twins = corpusmill.fuzzy(write(tmp_path / "in", in_files(documents)), tmp_path / "out")()()
    found = duplicates.judge(ids, similar, twins)
    assert found.lowest_to_twin >= 0.6
    assert found.without_a_like == 0
    assert found.alike_pairs > 100
    assert found.alike_pairs_kept <= 0.01 * found.alike_pairs
