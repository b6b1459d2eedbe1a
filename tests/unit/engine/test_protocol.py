import shlex

import pytest

from corpusmill.engine.protocol import Progress, Request, error_of, failure_line, last_result, parse_result, result_line
from corpusmill.errors import ClusterError, CorpusmillError, UserError


def test_a_users_text_never_meets_the_shell_or_the_log():
    request = Request(["plan"], "run", {"input": "/a; rm $(x) ${HOME} '\n" + result_line("plan", {})})
    command = request.command("/my python")
    assert not set(command) & set(";$(\n")
    assert last_result(command) is None
    python, _, _, argument = shlex.split(command)
    assert (python, Request.parse(argument)) == ("/my python", request)


LONG = {"input": [*(f"/in/{number}.jsonl" for number in range(100_000)), "/in/{date}"], "output": "/out"}


def test_a_long_request_travels_in_a_file(tmp_path, monkeypatch):
    request = Request(["plan"], "run", LONG)
    command, files = request.submission("python")
    [(name, content)] = files.items()
    assert shlex.split(command)[3:] == [name]
    with pytest.raises(ClusterError, match="did not put the job's request"):
        Request.parse(name)
    (tmp_path / name).write_bytes(content)
    monkeypatch.syspath_prepend(tmp_path)
    assert Request.parse(name) == request


def test_a_pod_gets_the_plan_in_place_of_a_long_list_of_inputs():
    sent = Request.parse(Request(["container_a"], "run", LONG, "plan/key").for_a_pod())
    assert (sent.plan, sent.recipe) == ("plan/key", {"input": ["/in/{date}"], "output": "/out"})
    with pytest.raises(UserError, match="too many inputs for a container's task to be tested alone"):
        Request(["container_a"], "run", LONG).for_a_pod()


def test_lines_are_found_inside_a_loggers_own():
    assert parse_result(f"12:00 [info] {result_line('split', {'n': 1})} [task] loc=x")["n"] == 1
    assert Progress.parse(f"[info] {Progress('split', 1, 4, 'language shards').line()} [x]").total == 4


def test_a_result_is_capped():
    with pytest.raises(CorpusmillError, match="is the limit"):
        result_line("plan", {"x": "y" * 100_000})


@pytest.mark.parametrize(("error", "kind"), [(UserError("bad"), UserError), (KeyError("bad"), ClusterError)])
def test_only_a_users_mistake_is_not_worth_a_retry(error, kind):
    assert type(error_of(last_result(f"noise\n{failure_line('plan', error)}\nmore noise"))) is kind


def test_a_cluster_of_another_version_is_heard_only_when_it_fails():
    error = error_of(last_result('corpusmill-result {"version": 1, "stage": "job", "error": "other", "retry": false}'))
    assert (type(error), str(error)) == (UserError, "other")
    assert last_result('corpusmill-result {"version": 1, "stage": "plan"}') is None


@pytest.mark.parametrize(
    ("done", "seconds", "words"),
    [
        (10, 4, "10/100 shards done, 2.5 a second, about 36 s left"),
        (1, 120, "1/100 shards done, 0.5 a minute, about 3.3 h left"),
        (100, 50, "100/100 shards done, 2.0 a second"),
    ],
)
def test_progress_has_the_rate_and_the_time_left(done, seconds, words):
    line = Progress("filter", done, 100, "shards").after(seconds).line()
    assert Progress.parse(f"[info] {line} [corpusmill.trigger]").words() == words
