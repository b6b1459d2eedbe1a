from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.clusters.pool.packing import Node, Pods, may_run_on, pack, total
from corpusmill.clusters.pool.policy import Candidate, Fit, in_words, rank

SIZE = {"cpu": 8, "memory": 8}
SPOT = {"key": "spot", "effect": "NoSchedule"}


def rooms(fewest, most):
    return st.fixed_dictionaries({name: st.integers(fewest, most) for name in SIZE})


labels = st.sampled_from([{}, {"gpu": "a100"}])
nodes = st.lists(st.builds(Node, st.just(SIZE), rooms(0, 8), labels, st.sampled_from([(), [SPOT]])), max_size=3)
pods = st.builds(
    Pods, st.integers(1, 3), rooms(1, 4), labels, st.sampled_from([(), [{"key": "spot", "operator": "Exists"}]])
)
gangs = st.lists(pods, min_size=1, max_size=2)
DATA = ["s3://eu/a"]


@st.composite
def pools(draw):
    gang = draw(gangs)
    return [
        Candidate(
            name,
            gang,
            cost=draw(st.integers(0, 2)),
            near=draw(st.sampled_from([(), ["s3://eu"], ["s3://e"]])),
            nodes=[*draw(nodes), *[Node(SIZE, SIZE, {"gpu": "a100"})] * draw(st.sampled_from([0, 4]))],
            ahead=draw(st.lists(gangs, max_size=1)),
            queue_room=draw(st.sampled_from([{}, {"cpu": 4}])),
            refusal=draw(st.sampled_from([None, None, None, "it is down"])),
        )
        for name in "abcd"[: draw(st.integers(1, 4))]
    ]


def fits_somehow(gang, nodes):
    """By trying every assignment."""
    singles = [replace(pods, count=1) for pods in gang for _ in range(pods.count)]
    for places in product(range(len(nodes)), repeat=len(singles)):
        on = [[pod for pod, place in zip(singles, places, strict=True) if place == n] for n in range(len(nodes))]
        if all(
            all(may_run_on(pod, node) for pod in own) and all(n <= node.free[name] for name, n in total(own).items())
            for node, own in zip(nodes, on, strict=True)
        ):
            return True
    return False


@given(gangs, nodes)
def test_packing_invents_no_fit_and_misses_none_for_pods_of_one_kind(gang, nodes):
    packed = pack(gang, nodes)
    if packed is not None or len(gang) == 1:
        assert (packed is not None) == fits_somehow(gang, nodes)
    for name in SIZE if packed else ():
        assert sum(old.free[name] - new.free[name] for old, new in zip(nodes, packed, strict=True)) == total(gang)[name]
        assert min(node.free[name] for node in packed) >= 0


def test_room_to_grow_counts_after_room_to_start_and_before_nearness():
    small = Candidate("small", [Pods(1, SIZE)], near=["s3://eu"], nodes=[Node(SIZE, SIZE)], largest=[Pods(3, SIZE)])
    large = replace(small, name="large", near=(), nodes=[Node(SIZE, SIZE)] * 3)
    assert in_words(rank([small, large], DATA))[1].startswith("small: lost, because it has less room to grow")
    assert rank([small, replace(large, queue_room={"cpu": 0})], DATA)[0].name == "small"


def test_free_cores_that_are_spread_over_nodes_do_not_hold_a_large_pod():
    [option] = rank([Candidate("a", [Pods(1, {"cpu": 6})], nodes=[Node(SIZE, {"cpu": 4})] * 9)], [])
    assert option.fit is Fit.LATER


@pytest.mark.parametrize(
    ("toleration", "taint", "may"),
    [
        (None, SPOT, False),
        (None, SPOT | {"effect": "PreferNoSchedule"}, True),
        ({"operator": "Exists"}, SPOT, True),
        ({"key": "spot", "operator": "Exists", "effect": "NoExecute"}, SPOT, False),
        ({"key": "spot", "value": "yes"}, SPOT | {"value": "yes"}, True),
        ({"key": "spot", "value": "no"}, SPOT | {"value": "yes"}, False),
    ],
)
def test_taints(toleration, taint, may):
    assert may_run_on(Pods(1, {}, {}, [toleration] if toleration else []), Node(SIZE, SIZE, {}, [taint])) == may


@given(pools())
def test_the_winner_is_the_cheapest_of_the_nearest_of_those_with_room(pool):
    ranked = rank(pool, DATA)
    left = [one for one in pool if rank([one], DATA)[0].fit is Fit.NOW]
    assert bool(left) == (ranked[0].fit is Fit.NOW)
    left = [one for one in left if one.near == ["s3://eu"]] or left
    if left:
        assert ranked[0].name in [one.name for one in left if one.cost == min(other.cost for other in left)]


@given(pools(), st.randoms())
def test_neither_the_order_of_the_list_nor_a_loser_changes_the_choice(pool, chance):
    ranked = rank(pool, DATA)
    assert rank(chance.sample(pool, len(pool)), DATA) == ranked
    assert rank([one for one in pool if one.name != ranked[-1].name], DATA) == ranked[:-1]


@given(pools())
def test_a_fit_now_is_within_the_queue_and_every_cluster_gets_its_line(pool):
    by_name = {one.name: one for one in pool}
    for option, line in zip(ranked := rank(pool, DATA), in_words(ranked), strict=True):
        one = by_name[option.name]
        verdict = "passed over" if one.refusal else "chosen" if option is ranked[0] else "lost, because"
        assert line.startswith(f"{one.name}: {verdict}")
        if option.fit is Fit.NOW:
            assert total(one.gang)["cpu"] <= one.queue_room.get("cpu", 99) and pack(one.gang, one.nodes)


@given(pools())
def test_a_run_returns_to_where_it_starved_only_for_a_better_fit(pool):
    first = rank(pool, DATA)[0]
    again = rank(pool, DATA, [first.name])
    assert again[0].fit is first.fit
    assert (again[0].name == first.name) == (sum(one.fit is first.fit for one in again) == 1)
