import gzip
import json

import pytest

from corpusmill.errors import UserError
from tests.support.data import write_jsonl
from tests.support.media import errors, half, picture, saved, tar, twins

IMAGES = {"dedup": {"images": True}}
A, B, C = (saved(picture(seed), "JPEG") for seed in range(3))
MEMBERS = {
    "./a.jpg": A,
    "./a.txt": b"A cat.",
    "./a.json": b'{"width": 200}',
    "LICENSE": b"Free.",
    "set.1/b.json": json.dumps({"caption": "A dog.", "width": 9}).encode(),
    "set.1/b.JPEG": B,
    "small.png": saved(half(picture(0))),
    "small.txt": b"A small cat.",
    "bare.jpg": C,
    "bare.cls": b"7",
    "ab.0.jpg": A,
    "ab.1.jpg": B,
    "ac.0.jpg": A,
    "ac.1.jpg": C,
    "ab2.0.jpg": A,
    "ab2.1.jpg": B,
}


@pytest.mark.parametrize(("name", "shard_size"), [("1.tar", 1 << 20), ("1.tar", 9000), ("1.tar.gz", 9000)])
def test_neighbours_of_one_name_are_a_record(mill, monkeypatch, name, shard_size):
    monkeypatch.setattr("corpusmill.stages.plan.run.shard_size", lambda total: shard_size)
    (mill.input / name).write_bytes(gzip.compress(tar(MEMBERS)) if name.endswith(".gz") else tar(MEMBERS))
    dataset = mill.curate(**IMAGES)
    assert (mill.count("ingest") > 3) == ((name, shard_size) == ("1.tar", 9000))
    assert (twins(dataset), errors(dataset)) == ({"small": "a", "ab2": "ab"}, [])
    rows = dataset.documents
    assert {id: (row["text"], row["image"], row["source_position"]) for id, row in rows.items()} == {
        "a": ("A cat.", A, 1),
        "set.1/b": ("A dog.", B, 2),
        "bare": ("", C, 4),
        "ab": ("", None, 5),
        "ac": ("", None, 6),
    }
    assert (rows["set.1/b"]["json"], rows["bare"]["cls"], rows["ac"]["1.jpg"]) == ({"width": 9}, "7", C)


def test_damage_costs_the_rest_of_its_file_and_is_an_error_row(mill):
    first = len(tar({"a.jpg": A, "b.jpg": B}).rstrip(b"\0")) + 511 & ~511
    whole = tar({"a.jpg": A, "b.jpg": B, "c.jpg": C})
    damaged = {
        "1-in-a-member.tar": whole[: first + 900],
        "2-in-a-header.tar": whole[: first + 100],
        "3-between-members.tar": whole[:first],
        "4-bad-header.tar": whole[:first] + b"?" * 512 + whole[first + 512 :],
        "5-no-tar.tar": b"Not found. " * 100,
        "6-joined.tar": whole + tar({"d.jpg": A}),
    }
    for name, content in damaged.items():
        (mill.input / name).write_bytes(content)
    dataset = mill.curate(**IMAGES, max_error_rate=1)
    assert errors(dataset) == ["truncated_file"] * 3 + ["corrupt_file"] * 2
    assert (set(dataset.documents), twins(dataset)["d"]) == ({"a", "b", "c"}, "a")


def test_another_tar_beside_the_data_is_passed_over(mill):
    write_jsonl(mill.input / "1.jsonl", [{"text": "image", "image": A.hex()}])
    (mill.input / "scripts.tar").write_bytes(tar({"run.sh": b"true"}))
    assert mill.curate(**IMAGES).report["passed_over"]["by_reason"] == {"unreadable_table": 1}
    (mill.input / "pictures.tar").write_bytes(tar(MEMBERS))
    assert mill.curate().report["passed_over"]["by_reason"] == {"unknown_suffix": 2}


def test_a_tar_that_cannot_be_read_says_what_to_do(mill):
    (mill.input / "1.tar").write_bytes(tar({"a.jpg": A, "b.jpg": B, "a.txt": b"A cat."}))
    with pytest.raises(UserError, match=r"set dedup\.images"):
        mill.curate()
    with pytest.raises(UserError, match="--sort=name"):
        mill.curate(**IMAGES)
