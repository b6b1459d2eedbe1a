"""Block lists as their makers publish them."""

import shutil

import pytest

from corpusmill.errors import UserError
from tests.support.data import write_jsonl

HOSTS = ["adult.example", "host.example/adult/1", "host.example", "bets.example", "library.example"]


@pytest.fixture
def kept(mill):
    write_jsonl(mill.input / "a.jsonl", [{"id": host, "text": host, "url": f"https://{host}"} for host in HOSTS])
    return lambda **block: list(mill.curate(block=block).documents)


@pytest.mark.parametrize("is_packed", [False, True])
def test_ut1(kept, tmp_path, is_packed):
    files = {
        "README": b"These lists are by a university.",
        "adult/domains": b"adult.example\n",
        "adult/urls": b"host.example/adult/\nodd.example/a b|c\nold.example/caf\xe9\n",
        "adult/expressions": b"(^|[-.])(xxx|x+)",
        "adult/usage": b"black\n",
        "gambling/domains": b"bets.example\n",
        "liste_bu/domains": b"library.example\n",
        "liste_bu/usage": b"# For libraries\nwhite\n",
    }
    for name, content in files.items():
        (file := tmp_path / "blacklists" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    (tmp_path / "blacklists/porn").symlink_to("adult")
    lists = (
        shutil.make_archive(tmp_path / "ut1", "gztar", tmp_path, "blacklists") if is_packed else tmp_path / "blacklists"
    )
    assert kept(lists=lists) == ["host.example", "library.example"]
    assert kept(lists=lists, categories="porn" if is_packed else "adult") == HOSTS[2:]
    with pytest.raises(UserError, match="did you mean 'gambling'"):
        kept(lists=lists, categories="gamble")


def test_adblocks_rules_for_whole_sites(kept, tmp_path):
    (file := tmp_path / "list.txt").write_text("[Adblock Plus 2.0]\n! Title: Bets\n||bets.example^\n")
    assert kept(lists=file) == [host for host in HOSTS if host != "bets.example"]
