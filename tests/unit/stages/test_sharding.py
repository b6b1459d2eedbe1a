import json
import random

from hypothesis import given
from hypothesis import strategies as st

from corpusmill.engine.protocol import result_line
from corpusmill.runtime.parts import language_parts, shard_parts
from corpusmill.runtime.sharding import MIB, pack


def covered(parts):
    return [shard for part in parts for shard in range(part["start"], part["stop"])]


@given(st.integers(0, 500))
def test_small_files_are_packed_and_an_added_one_disturbs_only_its_neighbours(added):
    names = [f"{n:04}" for n in range(500)]

    def packs(names):
        return {tuple(names[files.start : files.stop]) for files in pack(names, [1] * len(names), 20)}

    before, after = packs(names), packs(sorted([*names, f"{added:04}b"]))
    assert sorted(name for files in before for name in files) == names
    assert max(map(len, before)) <= 20
    assert len(before) < 70
    assert sum(map(len, before - after)) <= 40


def test_a_large_language_is_split_and_small_ones_share():
    languages = ["en"] * 16 + ["de"] * 4 + ["fr", "ja", "ko", "sw"]
    parts = language_parts(languages, [16 * MIB] * 20 + [MIB] * 4, cpus=2)
    assert [part["label"] for part in parts] == ["en 1/4", "en 2/4", "en 3/4", "en 4/4", "de", "fr, ja, ko +1"]
    assert covered(parts) == list(range(24))


@given(st.integers(0, 10_000), st.sampled_from([1, 2, 64, 7500]))
def test_a_map_stays_small_however_large_the_input(seed, cpus):
    generator = random.Random(seed)
    counts = sorted(
        (int(generator.paretovariate(0.6)) % 3000 + 1 for _ in range(generator.randint(1, 300))), reverse=True
    )
    languages = [f"l{n}" for n, count in enumerate(counts) for _ in range(count)]
    sizes = [128 * MIB] * len(languages)
    for parts in (shard_parts(sizes, cpus), language_parts(languages, sizes, cpus)):
        assert covered(parts) == list(range(len(sizes)))
        assert len(parts) <= 200
        assert json.loads(result_line("split", {"parts": parts}).partition(" ")[2])["parts"] == parts
