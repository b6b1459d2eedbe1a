"""Block lists, repair and boilerplate."""

import gzip
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from huggingface_hub import constants

from corpusmill.engine.cleaning import clean
from corpusmill.errors import UserError
from corpusmill.stages.plan import run as plan
from corpusmill.stages.shared import groups
from tests.support.data import outside_data, prose, write_jsonl

URLS = {
    "https://spam.example/": "blocked_domain",
    "HTTP://user@www.Spam.Example.:8080/a?b#c": "blocked_domain",
    "spam.example/no-scheme": "blocked_domain",
    "https://xn--bcher-kva.example/": "blocked_domain",
    "https://ads.example/x": "blocked_domain",
    "https://second.example": "blocked_domain",
    "https://news.example/forum": "blocked_url",
    "https://www.news.example/%46orum/7?page=2": "blocked_url",
    "https://news.example/watch?v=%31": "blocked_url",
    "https://news.example/watch?v=2": None,
    "https://news.example/forums": None,
    "https://notspam.example/spam.example": None,
    "https://spam.example.org/": None,
    "https://spam.example@news.example/": None,
    "not a URL": None,
}
LIST = "\ufeff# Ours\r\n*.Spam.example  # why\r\n\r\n0.0.0.0 ads.example second.example\r\nhttps://news.example/forum/*\r\n"


def test_a_domain_is_blocked_as_a_browser_resolves_it(mill):
    hosts = ["xn--fa-hia.example", "FAẞ.example", "faß。example", "fass.example", "βόλος.example", "βόλοσ.example"]
    write_jsonl(mill.input / "a.jsonl", [{"id": host, "text": "x", "url": f"https://{host}/"} for host in hosts])
    assert list(mill.curate(block={"sites": ["faß.example", "xn--nxasmm1c.example"]}).documents) == hosts[3::2]


def test_block_lists_cover_subdomains_and_what_lies_below_a_url(mill, tmp_path):
    (tmp_path / "list.txt.gz").write_bytes(gzip.compress(LIST.encode()))
    write_jsonl(mill.input / "a.jsonl", [{"id": str(n), "text": "same", "url": url} for n, url in enumerate(URLS)])
    write_jsonl(mill.input / "b.jsonl", [{"id": "nested", "text": "x", "metadata": {"url": "http://spam.example"}}])
    write_jsonl(mill.input / "c.jsonl", [{"id": "bare", "text": "y"}, {"id": "http://spam.example/id", "text": "z"}])
    block = {"lists": tmp_path / "list.txt.gz", "sites": ["bücher.example", "news.example/watch?v=1"]}
    dataset = mill.curate(block=block)
    expected = {str(n): reason for n, reason in enumerate(URLS.values()) if reason}
    assert dataset.reasons == expected | dict.fromkeys(["nested", "http://spam.example/id"], "blocked_domain")
    assert (dataset.report["documents"]["read"], dataset.report["without_url"]) == (len(URLS) + 3, 1)
    assert "<td>Blocked</td>" in (dataset.path / "report.html").read_text()

    clean(str(mill.output), None, everything=False, dry_run=False, force=False)
    # A blocked page is nobody's twin.
    assert "9" in mill.curate(block=block, dedup={"fuzzy": False}).documents
    assert (mill.count("ingest"), mill.count("prepared"), mill.count("block_list")) == (0, 0, 0)
    (tmp_path / "list.txt.gz").write_bytes(gzip.compress(b"ads.example"))
    assert (len(mill.curate(block=block).dropped), mill.count("ingest")) == (3, 0)


def test_a_list_at_a_url_is_fetched_by_each_run_and_may_cover_everything(mill, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HOME", str(tmp_path / "cache"))
    write_jsonl(mill.input / "a.jsonl", [{"text": "x", "url": "http://a.example"}])
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    kept = []
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            for site in ("b.example", "a.example"):
                (tmp_path / "list").write_text(site)
                dataset = mill.curate(block={"lists": f"http://127.0.0.1:{server.server_port}/list"}, dedup=True)
                kept.append(dataset.report["documents"]["kept"])
        finally:
            server.shutdown()
    assert kept == [1, 0]


def test_a_crawl_is_blocked_beside_its_records_that_are_no_documents(mill):
    crawl = outside_data("corpus-formats") / "sample-0001.warc.gz"
    write_jsonl(mill.input / "a.jsonl", ["x"])
    whole = mill.curate(input=[crawl, mill.input])
    first = next(row for row in whole.rows("documents") if row["url"])
    blocked = mill.curate(input=[crawl, mill.input], block={"sites": first["url"]})
    assert blocked.reasons[first["id"]].startswith("blocked_")
    assert whole.reasons.items() < blocked.reasons.items()
    assert blocked.report["documents"]["read"] == whole.report["documents"]["read"]


@pytest.mark.parametrize(
    ("content", "settings", "said"),
    [
        (b"a.example\n||b.example^$image\n", {}, r"list, line 2: '\|\|b.example\^\$image' is neither"),
        (b"a.example,b.example\n", {}, "is neither a domain nor a URL"),
        (b"# nothing\n", {}, "is empty"),
        ("a.example".encode("utf-16"), {}, "not text in UTF-8"),
        (b"b.example", {"field": "link"}, "No document has a URL for the block lists, in link"),
        (b"a.example/*.php", {}, "is neither"),
        (b"a.example/forum adult", {}, "is neither"),
        (b"a.example/#/forum", {}, "is neither"),
    ],
)
def test_a_list_that_cannot_work_is_refused(mill, tmp_path, content, settings, said):
    write_jsonl(mill.input / "a.jsonl", [{"text": "x", "url": "http://a.example"}])
    (tmp_path / "list").write_bytes(content)
    with pytest.raises(UserError, match=said):
        mill.curate(block={"lists": tmp_path / "list", **settings})


def test_repair_mends_damage_before_dedup_and_leaves_the_rest(mill):
    sound = ["“Café” isn’t ｗｉｄｅ，ﬁne &amp; well\r\n", "plain &lt;"]
    write_jsonl(mill.input / "a.jsonl", ["“CafÃ©” \x1b[1mbold\x00", "“Café” bold", *sound])
    dataset = mill.curate(repair=True, dedup={"fuzzy": False})
    assert [row["text"] for row in dataset.rows("documents")] == ["“Café” bold", *sound]


@pytest.mark.parametrize("per_group", [2, 1000])
def test_lines_that_distinct_documents_share_are_cut_before_they_are_measured(mill, monkeypatch, per_group):
    monkeypatch.setattr(groups, "DOCUMENTS_PER_GROUP", per_group)
    monkeypatch.setattr(plan, "shard_size", lambda size: 700)
    footer, stays = "All rights reserved.", "Home\n----------------\n"
    for number in range(4):
        rare = "Only three pages say this.\n" * 3 * (number > 0)
        page = f"{' ' * number}{footer}\r\n{stays}{rare}{prose(number, 40)}"
        write_jsonl(mill.input / f"{number}.jsonl", [{"id": str(number), "text": page}, prose("copied", 20)])
    write_jsonl(mill.input / "4.jsonl", [{"id": "bare", "text": f"{footer}\n{footer}"}])
    dataset = mill.curate(boilerplate={"min_documents": 4}, dedup={"fuzzy": False}, quality=True)
    rows = dataset.documents
    assert (mill.count("line_counts") > 1) == (per_group == 2)
    assert (rows["0"]["text"], rows["0"]["word_count"]) == (stays + prose(0, 40), 41)
    assert rows["3"]["text"] == stays + "Only three pages say this.\n" * 3 + prose(3, 40)
    assert [row["boilerplate_line_count"] for row in rows.values()] == [1, 0, 1, 1, 1]
    assert (rows["0.jsonl:2"]["text"], dataset.reasons["bare"]) == (prose("copied", 20), "empty")
