"""Pictures and clips in the DAG, from an object store."""

import json

import pytest

from tests.support.commands import command
from tests.support.data import Dataset, write_jsonl
from tests.support.media import clip, errors, half, picture, saved, tar, twins


@pytest.mark.thorough
def test_the_dag_on_s3_gives_what_a_disk_gives_and_notices_a_changed_picture(state, mill, bucket, tmp_path):
    paths = {"small": "pictures/a b.jpg", "gone": "gone.jpg", "folder": "pictures", "up": "../private/a.png"}
    paths |= {"elsewhere": f"{bucket.url}/private/a.png"}
    write_jsonl(mill.input / "2.jsonl", [{"id": id, "text": "image", "image": path} for id, path in paths.items()])
    members = {"a.png": saved(picture(1)), "clip.mp4": clip([1, 2]), "copy.avi": clip([1, 2], "avi", "mpeg4")}
    (mill.input / "1.tar").write_bytes(tar(members))
    for file in (mill.input / paths["small"], mill.input.parent / "private" / "a.png"):
        file.parent.mkdir()
        file.write_bytes(saved(half(picture(1)), "JPEG"))
    bucket.upload(mill.input.parent / "private", "private")
    settings = {"dedup": {"exact": False, "fuzzy": False, "images": True, "videos": True}, "max_error_rate": 1}
    on_s3 = settings | {"input": bucket.upload(mill.input, "in"), "output": f"{bucket.url}/out"}
    (tmp_path / "recipe.yaml").write_text(json.dumps(mill.recipe(**on_s3).to_dict()))

    done = command("corpusmill", "run", tmp_path / "recipe.yaml")
    assert done.returncode == 0, done.stderr
    dataset = Dataset(bucket.download("out"))
    assert twins(dataset) == {"small": "a", "copy": "clip"}
    assert errors(dataset) == ["media_not_found"] * 2 + ["media_outside_input"] * 2
    assert dataset.content() == mill.curate(**settings).content()

    (tmp_path / "changed").mkdir()
    (tmp_path / "changed" / "a b.jpg").write_bytes(saved(picture(2), "JPEG"))
    bucket.upload(tmp_path / "changed", "in/pictures")
    mill.stages(["plan", "ingest", "image_dedup"], **on_s3)
    assert (mill.results["ingest"]["pieces_computed"], mill.results["image_dedup"]["dropped"]) == (1, 0)
