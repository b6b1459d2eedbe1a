import pyarrow as pa
import pytest

from corpusmill.errors import UserError
from corpusmill.store import systems
from corpusmill.store.folder import parquet_bytes
from tests.support.hub import hub

NAME, OLD, NEW = "hf://datasets/town/notes", "a" * 40, "b" * 40


@pytest.fixture
def server(monkeypatch):
    with hub() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.address)
        systems._remote.cache_clear()
        train = bytes(parquet_bytes(pa.table({"text": ["One.", "Two."]})))
        server.commits[OLD] = {
            "README.md": b"# Notes",
            "data/train-0.parquet": train,
            "test.jsonl": b'{"text": "Old."}',
        }
        yield server
    systems._remote.cache_clear()


def texts(dataset):
    return [row["text"] for row in dataset.rows("documents")]


def test_a_run_keeps_to_the_commit_that_its_plan_found(mill, server):
    plan = mill.stages(["plan"], input=NAME)["plan"]["plan"]
    server.commits[NEW] = server.commits[OLD] | {"test.jsonl": b'{"text": "New."}'}
    mill.stages(["ingest"], plan=plan, input=NAME)
    old = mill.curate(input=f"{NAME}@{OLD}")
    assert (texts(old), mill.count("ingest")) == (["One.", "Two.", "Old."], 0)
    new = mill.curate(input=NAME)
    assert (texts(new)[-1], new.report["revisions"]) == ("New.", {NAME: NEW})


@pytest.mark.parametrize("path", ["data", "data/train-*", "data/train-0.parquet", "**/*.parquet"])
def test_a_path_or_a_glob_chooses_files(mill, server, path):
    assert texts(mill.curate(input=f"{NAME}@main/{path}")) == ["One.", "Two."]


@pytest.mark.parametrize(
    ("location", "message"),
    [
        (f"{NAME}s", "Check the name"),
        (f"{NAME}@v9", "the revision"),
        (f"{NAME}/nil", "does not exist"),
        ("hf://town/notes", "OWNER/NAME"),
    ],
)
def test_what_is_not_there_is_named(mill, server, location, message):
    with pytest.raises(UserError, match=message):
        mill.curate(input=location)
