import random
from types import SimpleNamespace

import pyarrow as pa
import pytest

from corpusmill.runtime.shuffle import Shuffle, read_segments
from corpusmill.stages.shared.close_pairs import drop_close_pairs, write_close_pairs
from corpusmill.stages.shared.groups import ShardGroups
from corpusmill.store.work import WorkFolder


@pytest.mark.parametrize("count", [1, 3, 12])
def test_any_number_of_groups_gives_the_result_of_one_pass(tmp_path, count):
    generator, documents = random.Random(count), [(shard << 32) + row for shard in range(12) for row in range(6)]
    pairs = [(later, earlier) for later in documents for earlier in documents if earlier < later]
    pairs = sorted(generator.sample(pairs, 150))
    expected = {}
    for later, earlier in pairs:
        if earlier not in expected:
            expected.setdefault(later, earlier)

    work, groups, added = WorkFolder(str(tmp_path)), ShardGroups(count, 12 // count), []
    job = SimpleNamespace(
        read=lambda kind: [],
        add=lambda kind, entries: added.extend(entry.table for entry in entries),
        compute=lambda what, pieces: [piece(work) for piece in pieces],
    )
    table = pa.Table.from_pylist([{"document": one, "twin": twin, "id": str(twin)} for one, twin in pairs * 2])
    written = Shuffle([write_close_pairs(work, "pairs/all", table, groups)])
    assert drop_close_pairs(job, groups, written, "stage", "reason") == {"dropped": len(expected)}
    rows = [row for group in range(count) for row in read_segments(work, Shuffle(added).partition(group)).to_pylist()]
    assert {row["document"]: int(row["duplicate_of"]) for row in rows} == expected
