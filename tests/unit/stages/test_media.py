"""`dedup.images` and `dedup.videos`, from the input to the data set."""

import base64
import io
import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from rich.console import Console

from corpusmill.cli.explain import explain
from corpusmill.engine.forgetting.run import forget
from corpusmill.errors import UserError
from tests.support.data import Dataset, prose, write_jsonl
from tests.support.inline import Mill
from tests.support.media import clip, errors, half, picture, saved, twins, write_records

IMAGES = {"dedup": {"images": True}}
LENIENT = IMAGES | {"max_error_rate": 1}
A, B, C = (saved(picture(seed)) for seed in range(3))
SMALL_A, SMALL_B = (saved(half(picture(seed)), "JPEG") for seed in range(2))
WHITE, GREY = (saved(Image.new("L", (50, 50), level)) for level in (255, 254))


def test_copies_are_dropped_for_their_survivor_and_captions_count_for_nothing(mill):
    values = {"a": A, "b": B, "same": A, "small": SMALL_A, "white": WHITE, "grey": GREY, "white again": WHITE}
    write_records(mill.input / "1.parquet", values | {"text": None, "text again": None}, caption=prose(1))
    dataset = mill.curate(**IMAGES)
    assert twins(dataset) == {"same": "a", "small": "a", "white again": "white", "text again": "text"}
    assert dataset.reasons == dict.fromkeys(twins(dataset), "image_duplicate") | {"text again": "exact_duplicate"}
    kept = {id: values.get(id) for id in ("a", "b", "white", "grey", "text")}
    assert {id: row["image"] for id, row in dataset.documents.items()} == kept
    assert not [name for name in dataset.documents["a"] if " " in name]

    explain(Console(file=(told := io.StringIO()), width=200), str(mill.output), "small")
    assert "image_duplicate: the same picture" in told.getvalue()
    assert "a, from 1.parquet:1, which was kept" in told.getvalue()
    assert (dataset.path / "report.html").read_text().count('src="data:image/jpeg;base64,') == 6

    exact = mill.curate(dedup={"images": {"max_distance": 0}})
    assert ("small" in exact.documents, "same" in exact.documents, mill.count("ingest")) == (True, False, 0)


def test_every_spelling_of_a_picture_is_read(mill):
    (mill.input / "pictures").mkdir()
    (mill.input / "pictures" / "a.jpg").write_bytes(SMALL_A)
    write_records(mill.input / "1.parquet", {"bytes": A})
    hugging_face = {"held": {"bytes": SMALL_A, "path": "gone.jpg"}, "named": {"bytes": None, "path": "pictures/a.jpg"}}
    write_records(mill.input / "2.parquet", hugging_face)
    write_records(mill.input / "3.parquet", {"list": [A], "ab": [A, B], "ac": [A, C], "small ab": [SMALL_A, SMALL_B]})
    spellings = {
        "from the root": "pictures/a.jpg",
        "from the file": "../pictures/a.jpg",
        "absolute": [str(mill.input / "pictures" / "a.jpg")],
        "hexadecimal": A.hex(),
        "base64": {"bytes": base64.b64encode(A).decode()},
        "data": f"data:image/png;base64,{base64.b64encode(A).decode()}",
    }
    write_jsonl(
        mill.input / "lists" / "4.jsonl", [{"id": id, "caption": "", "image": one} for id, one in spellings.items()]
    )
    dataset = mill.curate(**IMAGES, repair=True)
    assert twins(dataset) == dict.fromkeys([*hugging_face, "list", *spellings], "bytes") | {"small ab": "ab"}
    assert dataset.report["passed_over"]["by_reason"] == {"picture_or_clip": 1}


def test_json_lines_hold_the_bytes_in_hexadecimal(mill):
    write_records(mill.input / "1.parquet", {"a": A, "small": SMALL_A})
    [file] = mill.curate(**IMAGES, output_format="jsonl").path.glob("documents/*/*.jsonl")
    assert bytes.fromhex(json.loads(file.read_text())["image"]) == A


def test_a_record_needs_no_caption_unless_a_rule_says_so(mill):
    table = pa.table({"id": ["null", "blank", "nothing"], "text": [None, " ", None], "image": [A, B, None]})
    pq.write_table(table, mill.input / "1.parquet")
    write_jsonl(mill.input / "2.jsonl", [{"id": "absent", "image": C.hex()}, {"id": "empty", "text": ""}])
    dataset = mill.curate(**LENIENT, language=True, pii=True, toxicity=True, tokenize=True)
    assert (set(dataset.documents), dataset.reasons) == ({"null", "blank", "absent"}, {"empty": "empty"})
    assert errors(dataset) == ["missing_text"]
    assert mill.curate(**LENIENT, quality=True).reasons["null"] == "too_short"


def test_only_files_under_the_inputs_folder_are_read(mill, tmp_path):
    (outside := tmp_path / "in-private.png").write_bytes(A)
    (mill.input / "link.png").symlink_to(outside)
    (mill.input / "bad.png").write_bytes(A[:100])
    (mill.input / "b.png").write_bytes(B)
    os.mkfifo(mill.input / "pipe.png")
    reasons = {
        **dict.fromkeys(["../in-private.png", str(outside), f"file://{outside}", "link.png"], "media_outside_input"),
        "https://pictures.invalid/a.png": "media_outside_input",
        **dict.fromkeys(["gone.png", "pipe.png", ".", "b.png/x", "a\0.png", "x" * 300], "media_not_found"),
        "bad.png": "corrupt_image",
        7: "invalid_media",
    }
    data = write_jsonl(mill.input / "1.jsonl", [{"text": "image", "image": path} for path in [*reasons, "b.png"]])
    dataset = mill.curate(**LENIENT, input=data)
    assert (errors(dataset), len(dataset.documents)) == (list(reasons.values()), 1)
    with pytest.raises(UserError, match="never from a URL"):
        mill.curate(**IMAGES, input=data)


def test_a_changed_picture_is_noticed_and_only_its_piece_is_read_again(mill):
    for name, content in {"a": A, "b": B}.items():
        (mill.input / f"{name}.png").write_bytes(content)
        write_jsonl(mill.input / f"{name}.jsonl", [{"id": name, "text": "image", "image": f"{name}.png"}])
    settings = IMAGES | {"input": mill.input / "*.jsonl"}
    assert twins(mill.curate(**settings)) == {}
    (mill.input / "b.png").write_bytes(SMALL_A)
    assert (twins(mill.curate(**settings)), mill.redone()[0]) == ({"b": "a"}, "ingest")
    assert mill.results["publish"]["stages"][1]["pieces_computed"] == 1
    assert (twins(mill.curate(**settings)), mill.redone()) == ({"b": "a"}, [])
    (mill.input / "b.png").write_bytes(C)
    assert twins(mill.curate(**settings)) == {}


def test_a_short_list_of_many_paths_is_divided_among_workers(mill):
    (mill.input / "a.png").write_bytes(WHITE)
    write_jsonl(mill.input / "1.jsonl", [{"text": "image", "image": "a.png"}] * 400)
    mill.stages(["plan", "ingest"], **IMAGES)
    assert mill.count("ingest") == 3


def test_clips_are_compared_together_with_their_records_pictures(mill):
    first, copy, other = clip([1, 2]), clip([1, 2], "avi", "mpeg4"), clip([1, 3])
    rows = [("1", first, A), ("copy", copy, SMALL_A), ("other", other, A), ("poster", first, B), ("bad", b"?", None)]
    rows += [("picture", None, A), ("small", None, SMALL_A)]
    records = [{"id": id, "text": "video", "video": video, "image": image} for id, video, image in rows]
    pq.write_table(pa.Table.from_pylist(records), mill.input / "1.parquet")
    dataset = mill.curate(dedup={"images": True, "videos": True}, max_error_rate=1)
    assert twins(dataset) == {"copy": "1", "small": "picture"}
    assert dataset.reasons == {"copy": "video_duplicate", "small": "image_duplicate"}
    assert (errors(dataset), dataset.documents["1"]["video"]) == (["corrupt_video"], first)


def test_many_groups_and_a_crash_give_the_result_of_one_group(mill, tmp_path, monkeypatch):
    for number in range(4):
        values = {f"{number}-{seed}": saved(picture(seed), "JPEG", quality=90 - number) for seed in range(number, 6)}
        write_records(mill.input / f"{number}.parquet", values | {f"{number}-own": saved(picture(10 + number))})
    write_jsonl(mill.input / "2-text.jsonl", [prose(1), prose(1)])
    expected = twins(mill.curate(**IMAGES))
    assert expected == {f"{n}-{seed}": f"0-{seed}" for n in (1, 2, 3) for seed in range(n, 6)} | {
        "2-text.jsonl:2": "2-text.jsonl:1"
    }
    monkeypatch.setattr("corpusmill.stages.shared.groups.DOCUMENTS_PER_GROUP", 12)
    other = Mill(tmp_path / "other")
    other.crash_after = 30
    with pytest.raises(KeyboardInterrupt):
        other.curate(**IMAGES, input=mill.input)
    assert other.count("media_bands") == 4
    other.crash_after = None
    assert (twins(other.curate(**IMAGES, input=mill.input)), other.count("media_bands")) == (expected, 0)


def test_an_earlier_data_set_knows_a_record_by_its_pictures_bytes(mill, tmp_path):
    write_records(mill.input / "1.parquet", {"a": A}, caption=prose(1))
    mill.curate(**IMAGES)
    later = Mill(tmp_path / "later")
    write_records(later.input / "1.parquet", {"b": B, "text": None}, caption=prose(1))
    write_records(later.input / "2.parquet", {"same": A, "same again": A}, caption="Another caption.")
    assert twins(later.curate(dedup={"images": True, "against": mill.output})) == {"same": "a", "same again": "a"}


@pytest.mark.parametrize("named", ["a", "small"])
def test_a_takedown_takes_a_pictures_copies_and_examples_and_not_its_captions(mill, named):
    write_records(mill.input / "1.parquet", {"a": A, "small": SMALL_A}, caption="")
    write_records(mill.input / "2.parquet", {"b": B, "c": C, "text": None}, caption=prose(1))
    mill.curate(**IMAGES)
    forget(str(mill.output), [named, "b"], [], purge=False, force=False)
    assert set(Dataset(mill.output).documents) == {"c", "text"}
    assert "data:image" not in (Dataset(mill.output).path / "report.html").read_text()
    write_records(mill.input / "0.parquet", {"b again": B}, caption="Another caption.")
    assert set(mill.curate(**IMAGES).documents) == {"c", "text"}


def test_a_misspelt_field_and_a_missing_extra_are_named(mill, monkeypatch):
    write_records(mill.input / "1.parquet", {"a": A})
    with pytest.raises(UserError, match="no record has anything in the field imgae"):
        mill.curate(dedup={"images": {"field": "imgae"}})
    monkeypatch.setattr("corpusmill.stages.ingest.media.find_spec", lambda name: name != "av")
    with pytest.raises(UserError, match=r"dedup.videos needs airflow-provider-corpusmill\[media\]"):
        mill.stages(["plan"], dedup={"videos": True})
