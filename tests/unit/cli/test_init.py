import json
import re
import shlex
from functools import cache
from pathlib import Path

import pytest

from corpusmill.recipe.loading import load_recipe
from corpusmill.recipe.presets import PRESETS
from corpusmill.recipe.schema import schema_text
from corpusmill.stages.plan.early_checks import check_paths
from tests.support.data import write_jsonl
from tests.support.schema import as_an_editor_reads, validator

EXAMPLE = re.compile(r"^# [a-z_]+: .*\n(?:#  .*\n)*|^# [a-z_]+:\n(?:#  .*\n)+", re.MULTILINE)
schema_once = cache(schema_text)


@pytest.fixture(autouse=True)
def _generate_the_schema_once(monkeypatch):
    monkeypatch.setattr("corpusmill.cli.init.schema_text", schema_once)


def test_the_first_line_names_the_schema_that_the_command_prints(command, tmp_path):
    assert command("init")[:2] == (0, "Wrote recipe.yaml. Edit it, and then: corpusmill run recipe.yaml\n")
    named = re.match(r"# yaml-language-server: \$schema=(\S+)\n", Path("recipe.yaml").read_text())[1]
    assert json.loads(Path(named).read_text()) == json.loads(command("schema")[1])
    assert load_recipe("recipe.yaml") == load_recipe({"input": "data", "output": "out"})


@pytest.mark.parametrize("preset", PRESETS)
def test_each_example_is_valid_alone_and_with_the_others(command, preset):
    command(f"init --preset {preset}")
    text = Path("recipe.yaml").read_text()
    examples = EXAMPLE.findall(text)
    assert len(examples) > 10
    for chosen in [[], *([one] for one in examples), examples]:
        edited = text
        for example in chosen:
            edited = edited.replace(example, re.sub("(?m)^# ", "", example))
        Path("edited.yaml").write_text(edited)
        settings = as_an_editor_reads(edited)
        assert len(settings) == 3 + len(chosen)
        validator().validate(settings)
        assert load_recipe("edited.yaml").preset == preset


@pytest.mark.parametrize(
    "name",
    [
        "*.jsonl",
        "a: b #c",
        'it\'s "x" \\n',
        "007",
        "null",
        "$output ${x}",
        "[a], {b}",
        "語料 🙂",
        "a\nb\x85",
        "x y " * 50,
    ],
)
def test_odd_paths_stay_text(command, tmp_path, name):
    assert command(f"init --input {shlex.quote(name)} --output {shlex.quote(name + '!')}")[0] == 0
    recipe = load_recipe("recipe.yaml")
    assert (recipe.input, recipe.output) == ((f"{tmp_path}/{name}",), f"{tmp_path}/{name}!")
    assert as_an_editor_reads(Path("recipe.yaml").read_text())["input"] == name


def test_paths_are_from_here_wherever_the_recipe_is(command, tmp_path):
    command(
        "init deep/er/web.yml --input a --input s3://crawl/{date}/ --input /data --input deep/er/~root --output ~/o"
    )
    recipe = load_recipe("deep/er/web.yml")
    assert recipe.input == (f"{tmp_path}/a", "s3://crawl/{date}", "/data", f"{tmp_path}/deep/er/~root")
    assert recipe.output == str(Path.home() / "o")
    assert '"../../a"' in Path("deep/er/web.yml").read_text()


def test_the_schema_is_no_input_of_a_recipe_that_reads_its_own_folder(command, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", ["x"])
    command("init --input .")
    check_paths(load_recipe("recipe.yaml"))
    assert [file.name for file in tmp_path.glob("[!.]*.json*")] == ["a.jsonl"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("init mine.yaml", "mine.yaml exists already"),
        ("init link.yaml", "link.yaml exists already"),
        ("init mine.yaml/r.yaml", "Cannot write"),
        ("init --preset finweb", "did you mean 'fineweb'?"),
        ("init --input ''", "is empty"),
        ("init --output s3://key:secret@bucket", "a password"),
        ("init --input a.jsonl b.jsonl", "quote it"),
        ("init r.yaml --input a.jsonl b.jsonl", "quote it"),
    ],
)
def test_a_mistake_writes_nothing(command, tmp_path, line, message):
    Path("mine.yaml").write_text("mine")
    Path("link.yaml").symlink_to("nowhere")
    code, _, err = command(line)
    assert (code, message in err) == (2, True)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["link.yaml", "mine.yaml"]
    assert Path("mine.yaml").read_text() == "mine"
