import pytest

from tests.support.damage import DAMAGE
from tests.support.data import prose, write_jsonl


@pytest.fixture
def dataset(mill):
    write_jsonl(mill.input / "a.jsonl", [prose(1), prose(1), prose(2)])
    return mill.curate(dedup={"fuzzy": False}, tokenize=True).path


def test_an_output_or_one_data_set_is_checked(command, mill, dataset):
    for location in (mill.output, dataset):
        code, printed, _ = command(f"verify {location}")
        assert (code, "is intact" in " ".join(printed.split())) == (0, True)


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_any_file_is_named(command, mill, dataset, damage):
    for file in [file for file in dataset.rglob("*") if file.is_file()]:
        content = file.read_bytes()
        DAMAGE[damage](file)
        code, *printed = command(f"verify {mill.output}")
        assert (code, str(file.relative_to(dataset)) in "".join(printed)) == (1, True), (file, printed)
        file.write_bytes(content)


def test_a_file_that_a_readers_glob_would_take_is_named(command, dataset):
    (dataset / "tokens" / "und" / "part-000001.bin").write_bytes(b"12")
    code, printed, _ = command(f"verify {dataset}")
    assert (code, "part-000001.bin is no part of the data set" in printed) == (1, True)


def test_a_folder_without_a_data_set_does_not_pass(command, tmp_path):
    code, printed, errors = command(f"verify {tmp_path}")
    assert (code != 0, printed, "Traceback" in errors) == (True, "", False)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("latest.json", '"dataset"', '"datasev"', "latest.json is damaged"),
        ("datasets/*/report.json", '"checksums": {', '"checksums": null, "x": {', "report.json is damaged"),
        ("datasets/*/report.json", '"format_version": 1', '"format_version": "1"', "report.json is damaged"),
        ("datasets/*/report.json", '"format_version": 1', '"format_version": 2', "upgrade"),
    ],
)
def test_json_of_another_shape_is_named(command, mill, dataset, name, old, new, message):
    [file] = mill.output.glob(name)
    file.write_text(file.read_text().replace(old, new))
    code, *printed = command(f"verify {mill.output}")
    assert (code != 0, message in " ".join("".join(printed).split())) == (True, True), printed
