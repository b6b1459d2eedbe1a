from corpusmill.engine.attempts import NODE_LOSSES, TRIES, Durations, Failures


def test_lost_nodes_use_up_none_of_a_poisoned_shards_tries():
    failures = Failures(set)
    lost = [failures.add(0, "NodeDiedError", f"node{n}", True) for n in range(NODE_LOSSES - 1)]
    crashed = [failures.add(0, "WorkerCrashedError", "alive", False) for _ in range(TRIES)]
    assert not any(attempt.is_last for attempt in lost)
    assert [(one.tries, one.is_last) for one in crashed] == [(n, n == TRIES) for n in range(1, TRIES + 1)]
    assert failures.add(0, "NodeDiedError", "another", True).is_last


def test_a_worker_that_died_just_before_its_node_is_counted_with_the_node():
    dead = set()
    failures = Failures(lambda: dead)
    for number in range(2 * TRIES):
        assert failures.add(0, "WorkerCrashedError", f"node{number}", False).tries == 1
        dead.add(f"node{number}")


def test_a_call_is_slow_beside_the_others_of_its_step():
    durations = Durations()
    for seconds in (29, 30, 31):
        durations.add("tokens/a", seconds)
    durations.add("filtered/a", 0.1)
    assert [durations.is_slow("tokens/b", seconds, nodes=2) for seconds in (59, 61)] == [False, True]
    assert [durations.is_slow("tokens/b", seconds, nodes=1) for seconds in (61, 181)] == [False, True]
    assert [durations.is_slow("filtered/b", seconds, nodes=2) for seconds in (9, 11)] == [False, True]
