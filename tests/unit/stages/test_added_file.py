"""An added file moves the borders of later shards, and still only its own documents are worked on."""

import json

import pytest

from corpusmill.stages.plan import run as plan
from tests.support.data import prose, write_jsonl
from tests.support.inline import Mill

FILES, PER_FILE = 20, 10
COUNTING = """
def _note(batch, name):
    with Path(__file__).with_name(name).open("a") as seen:
        seen.write("x" * len(batch))

@stage(signals="size")
def size(batch):
    _note(batch, "size.seen")
    return {"size": pc.binary_length(batch["text"])}

@stage(edits_text=True)
def upper(batch):
    _note(batch, "upper.seen")
    return {"text": pc.utf8_upper(batch["text"])}
"""
COUNTING_COMMAND = """
for file in "$1"/*.jsonl; do
  awk -F'"' '{ printf "{\\"id\\": \\"%s\\", \\"line\\": %d}\\n", $4, length($8) }' "$file" >"$2/${file##*/}"
  awk '{ printf "x" }' "$file" >>"$SEEN"
done
"""


def texts(file):
    return [f"{prose(file * PER_FILE + n, 30)} ann{n}@example.org" for n in range(PER_FILE)]


@pytest.fixture
def filled(mill, monkeypatch):
    monkeypatch.setattr(plan, "shard_size", lambda total: 12_000)
    for file in range(FILES):
        write_jsonl(mill.input / f"{file:02}.jsonl", texts(file))
    return mill


def computed(mill, step):
    markers = (mill.output / "work" / f"{key}.json" for key in mill.calls if key.rpartition("/")[0] == step)
    return sum(json.loads(marker.read_text())["result"]["documents"] for marker in markers)


@pytest.mark.parametrize("name", ["0.jsonl", "09b.jsonl", "99.jsonl"])
def test_annotate_and_tokenize_see_only_the_new_documents(filled, tmp_path, name):
    settings = {"dedup": {"fuzzy": False}, "quality": True, "pii": True, "tokenize": True, "filter": False}
    filled.curate(**settings)
    assert (filled.count("filtered") > 3, computed(filled, "annotations")) == (True, 2 * FILES * PER_FILE)
    # With copies, which take the place of their twins or are dropped, so that other shards change too.
    write_jsonl(filled.input / name, [*texts(FILES), texts(3)[0], texts(17)[5]])
    again = filled.curate(**settings)
    assert PER_FILE <= computed(filled, "tokens") <= PER_FILE + 2
    assert 2 * PER_FILE <= computed(filled, "annotations") <= 2 * (PER_FILE + 2)
    assert again.content() == Mill(tmp_path / "fresh").curate(input=filled.input, **settings).content()


def test_users_functions_and_containers_see_only_the_new_documents(filled, code, tmp_path):
    code.write(COUNTING)
    (code.folder / "lines.sh").write_text(COUNTING_COMMAND)
    container = {"command": ["sh", "lines.sh"], "folder": str(code.folder), "signals": "line", "format": "jsonl"}
    settings = {
        "stages": [code.use("upper"), code.use("size")],
        "containers": {"lines": container | {"env": {"SEEN": str(tmp_path / "lines.seen")}}},
    }

    def seen():
        return [len(file.read_text()) for file in sorted(tmp_path.rglob("*.seen"))]

    filled.curate(**settings)
    assert seen() == [FILES * PER_FILE] * 3
    write_jsonl(filled.input / "04b.jsonl", texts(FILES))
    again = filled.curate(**settings)
    *functions, command = seen()
    assert functions == [(FILES + 1) * PER_FILE] * 2
    # A command is given one document of a shard that has no new ones, since it may fail on an empty file.
    assert 0 <= command - functions[0] < filled.count("contained")
    assert again.content() == Mill(tmp_path / "fresh").curate(input=filled.input, **settings).content()


def test_a_changed_field_is_a_changed_document_for_a_stage_that_reads_it(mill, code):
    code.write("""
        @stage(signals="twice")
        def twice(batch):
            return {"twice": pc.multiply(batch["stars"], 2)}
    """)
    for stars in (1, 40):
        write_jsonl(mill.input / "a.jsonl", [{"text": "same", "stars": stars}, {"text": "other", "stars": 3}])
        assert [row["twice"] for row in mill.curate(stages=[code.use("twice")]).rows("documents")] == [2 * stars, 6]
