import json
import subprocess
import sys
from pathlib import Path

import pytest

from corpusmill.engine import pod
from corpusmill.engine.protocol import Request, last_result
from corpusmill.engine.stages import run_stages
from corpusmill.errors import ClusterError, UserError
from tests.support.data import Dataset, write_jsonl

LENGTH = """
for file in "$1"/*.jsonl; do
  awk -F'"' '{ printf "{\\"id\\": \\"%s\\", \\"size\\": %d, \\"tag\\": \\"%s\\"}\\n", $4, length($8), tag }' \\
    tag="$TAG" "$file" >"$2/${file##*/}"
done
"""
IN_PARQUET = """
import pathlib, sys, pyarrow.parquet as pq
for file in pathlib.Path(sys.argv[1]).iterdir():
    table = pq.ParquetFile(file).read(["id", "source_position"]).rename_columns(["id", "place"])
    pq.write_table(table, pathlib.Path(sys.argv[2], file.name))
"""


@pytest.fixture
def length(mill, tmp_path):
    write_jsonl(mill.input / "a.jsonl", [{"id": "2026-01-01", "text": "secret"}, {"id": "2026-01-02", "text": "ab"}])
    (tmp_path / "length.sh").write_text(LENGTH)
    columns = {"signals": "size", "labels": "tag", "format": "jsonl"}
    return {"command": ["sh", "length.sh"], "folder": str(tmp_path), "env": {"TAG": "$(x)"}, **columns}


def test_a_plain_command_adds_signals_and_runs_again_when_its_script_changes(mill, length, tmp_path):
    place = {"command": [sys.executable, "-c", IN_PARQUET], "signals": "place"}
    dataset = mill.curate(containers={"length": length, "place": place}, filter={"size": {"min": 3}})
    assert [(row["size"], row["tag"], row["place"]) for row in dataset.rows("documents")] == [(6, "$(x)", 1)]
    assert dataset.reasons == {"2026-01-02": "size_below_min"}
    assert "$(x)" not in (dataset.path / "report.json").read_text()
    mill.curate(containers={"length": length | {"memory": "1Gi"}})
    assert mill.count("contained") == 0
    mill.curate(containers={"length": length | {"volumes": {"mount_path": "/model", "claim": "new"}}})
    assert mill.count("contained") == 1
    (tmp_path / "length.sh").write_text(LENGTH.replace("length($8)", "2 * length($8)"))
    assert mill.curate(containers={"length": length}).documents["2026-01-01"]["size"] == 12


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("true", "it wrote no"),
        (LENGTH.replace(' >"', ' | head -0 >"'), "empty or malformed"),
        (LENGTH.replace(' >"', ' | head -1 >"'), "1 rows for 2 documents"),
        (LENGTH.replace(' >"', ' | tac >"'), "row 1 of .* lacks the id"),
        (LENGTH.replace("size", "sise"), "the column size"),
        (LENGTH.replace("%d", '\\"%s\\"').replace("length($8)", "$8"), "holds string, not numbers"),
        (LENGTH.replace("%d", "%s").replace("length($8)", "$8"), "empty or malformed"),
    ],
)
def test_its_output_is_checked(mill, length, tmp_path, script, said):
    (tmp_path / "length.sh").write_text(script)
    with pytest.raises(UserError, match=f"The container length failed on the shard .*a.jsonl:2: .*{said}") as got:
        mill.curate(containers={"length": length})
    assert "secret" not in str(got.value)


def test_a_failure_names_it_and_keeps_what_it_printed_out_of_the_log(mill, length, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "key")
    (tmp_path / "length.sh").write_text('cat "$1"/*; echo "[$AWS_SECRET_ACCESS_KEY]"; exit 3')
    with pytest.raises(ClusterError, match="The container length ended with code 3 on the shard") as got:
        mill.curate(containers={"length": length})
    printed = Path(str(got.value).split()[-1]).read_text()
    assert ("secret" in str(got.value), "secret" in printed, printed[-3:]) == (False, True, "[]\n")
    with pytest.raises(UserError, match=r"'sh length\.sh' does not start"):
        mill.curate(containers={"length": length | {"command": "sh length.sh"}})


def test_in_a_pod_it_runs_between_fetch_and_store(mill, length, tmp_path, capsys):
    recipe = json.loads(json.dumps(mill.recipe(containers={"length": length | {"image": "length:1"}}).to_dict()))

    def stages(*names):
        return list(run_stages(Request(list(names), "run", recipe, has_pods=True), lambda stage: mill))[-1]

    def beside(action):
        code = pod.main(action, "length", str(tmp_path), Request([], "run", recipe, has_pods=True).encoded())
        return code, last_result(capsys.readouterr().out)

    assert stages("plan", "ingest", "split", "annotate")["pending"] == {"length": 1}
    with pytest.raises(UserError, match="Run the task 'container_length' first"):
        stages("filter")
    assert beside("fetch")[0] == 0
    code, refused = beside("store")
    assert (code, refused["retry"], "it wrote no" in refused["error"]) == (1, False, True)
    subprocess.run(["sh", "length.sh", "input", "output"], cwd=tmp_path, check=True)
    assert beside("store")[1]["documents"] == 2
    assert stages("annotate")["pending"] == {"length": 0}
    stages("filter", "publish")
    assert [row["size"] for row in Dataset(mill.output).rows("documents")] == [6, 2]
