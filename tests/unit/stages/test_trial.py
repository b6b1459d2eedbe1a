import pytest

from corpusmill.errors import UserError
from tests.support.data import prose, write_jsonl


@pytest.mark.parametrize("limit", [1, 3, 4, 6, 100])
def test_only_the_first_documents_are_read(mill, limit):
    for file in range(2):
        write_jsonl(mill.input / f"{file}.jsonl", [{"id": f"{file}{n}", "text": prose(n)} for n in range(3)])
    dataset = mill.curate(limit=limit)
    assert list(dataset.documents) == ["00", "01", "02", "10", "11", "12"][:limit]
    assert dataset.report["documents"]["read"] == min(limit, 6)


def test_a_trial_is_never_taken_for_the_whole(mill):
    write_jsonl(mill.input / "a.jsonl", [prose(n) for n in range(3)])
    mill.curate(limit=2)
    assert len(mill.curate().documents) == 3
    with pytest.raises(UserError, match="incremental"):
        mill.recipe(limit=2, dedup={"incremental": True})
    with pytest.raises(UserError, match="must not be published as a date"):
        mill.recipe(limit=2, input="/in/{date}")


def test_one_bad_record_does_not_fail_a_trial(mill):
    write_jsonl(mill.input / "a.jsonl", [{"text": 1}, *map(prose, range(3))])
    assert mill.curate(limit=2).report["documents"] == {"read": 3, "kept": 2, "dropped": 0, "errors": 1}
