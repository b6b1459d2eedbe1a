import re
import runpy
import subprocess
import sys

import pytest
from airflow.sdk import DAG, BaseOperator, Connection, TaskGroup
from airflow.serialization.serialized_objects import DagSerialization

from corpusmill.airflow import (
    CreateRayClusterOperator,
    CurationDag,
    CurationTaskGroup,
    DeleteRayClusterOperator,
    RayJobOperator,
)
from corpusmill.airflow.hooks.ray import client_for
from corpusmill.airflow.hooks.storage import storage_variables
from corpusmill.airflow.reaper_dag import reaper_dag
from corpusmill.airflow.recipe_folder import dags_for
from corpusmill.airflow.run_cluster import RunCluster
from corpusmill.clusters.names import stable_name
from corpusmill.errors import UserError
from corpusmill.recipe.bundled import dags_folder
from corpusmill.recipe.loading import parse_recipe

RECIPE = {"input": "/in/{{ ds }}", "output": "/out"}


def test_the_graph_is_the_designed_one():
    dag = CurationDag("d", recipe={**RECIPE, "schedule": "@daily"})
    assert {task.task_id: task.upstream_task_ids for task in dag.tasks} == {
        "create_cluster": set(),
        "wait_for_cluster": {"create_cluster"},
        "plan": {"wait_for_cluster"},
        "ingest": {"plan"},
        "exact_dedup": {"ingest"},
        "fuzzy_dedup": {"exact_dedup"},
        "language": {"ingest", "plan"},
        "split": {"fuzzy_dedup", "language"},
        "annotate": {"split"},
        "filter": {"annotate", "split"},
        "tokenize": {"filter", "split"},
        "publish": {"tokenize"},
        "published": {"publish"},
        "check_published": {"publish"},
        "delete_cluster": {"publish", "create_cluster"},
    }
    stored = DagSerialization.from_dict(DagSerialization.to_dict(dag))
    mapped = {task.task_id for task in stored.tasks if task.get_needs_expansion()}
    assert mapped == {"ingest", "language", "annotate", "filter", "tokenize"}
    assert stored.get_task("create_cluster").is_setup
    assert stored.get_task("delete_cluster").is_teardown
    assert stored.has_on_failure_callback
    assert dag.schedule == "@daily"
    assert [(task.task_id, alias.name) for task in dag.tasks for alias in task.outlets] == [("publish", "d.publish")]


def test_a_ranking_stands_between_two_mapped_groups_and_the_mix_after_them():
    dag = CurationDag("d", recipe={**RECIPE, "filter": {"word_count": {"top": 0.5}}, "mix": True})
    upstream = {name: dag.get_task(name).upstream_task_ids for name in ("rank", "filter", "mix", "publish")}
    assert upstream == {"rank": {"annotate"}, "filter": {"rank", "split"}, "mix": {"tokenize"}, "publish": {"mix"}}
    stored = DagSerialization.from_dict(DagSerialization.to_dict(dag))
    assert [stored.get_task(name).get_needs_expansion() for name in upstream] == [False, True, False, False]
    order = [node.node_id for node in stored.task_group.topological_sort()]
    assert order.index("per_language") < order.index("rank") < order.index("per_language_from_filter")


def test_two_groups_nest_in_a_users_dag_and_join_its_callbacks():
    def own(context):
        pass

    with DAG("d", on_failure_callback=own, default_args={"retries": 7, "on_failure_callback": own}) as dag:
        first, second = (CurationTaskGroup(name, recipe=RECIPE) for name in ("web", "books"))
        first >> second >> BaseOperator(task_id="train")
    DagSerialization.to_dict(dag)
    assert len(dag.tasks) == 31
    assert dag.get_task("books.create_cluster").upstream_task_ids == {"web.published"}
    assert [dag.get_task(f"{name}.filter").cluster["name"] for name in ("web", "books")] == ["web", "books"]
    assert dag.get_task("web.plan").retries == 7
    assert (len(dag.on_failure_callback), dag.on_failure_callback[-1]) == (3, own)
    assert dag.get_task("web.plan").on_failure_callback[-1] is own


def test_groups_nest_in_another_group_and_take_its_defaults():
    with DAG("d") as dag, TaskGroup("outer", default_args={"retries": 7}) as outer:
        before, after = BaseOperator(task_id="before"), BaseOperator(task_id="after")
        before >> [CurationTaskGroup(name, recipe=RECIPE) for name in ("web", "books")] >> after
    stored = DagSerialization.from_dict(DagSerialization.to_dict(dag))
    plain = {task.task_id for task in CurationDag("plain", recipe=RECIPE).tasks}
    for name in ("outer.web", "outer.books"):
        assert {id.removeprefix(f"{name}.") for id in dag.task_ids if id.startswith(name)} == plain
        assert stored.get_task(f"{name}.filter").get_closest_mapped_task_group().group_id == f"{name}.per_language"
        assert [alias.name for alias in dag.get_task(f"{name}.publish").outlets] == [f"d.{name}.publish"]
        assert (dag.get_task(f"{name}.filter").prefix, dag.get_task(f"{name}.filter").retries) == (f"{name}.", 7)
    assert before.downstream_task_ids == {"outer.web.create_cluster", "outer.books.create_cluster"}
    assert after.upstream_task_ids == {"outer.web.published", "outer.books.published"}
    assert len(outer.children) == 4


def test_groups_on_a_set_up_of_the_dags_own_add_no_cluster_tasks():
    with DAG("d") as dag:
        create = CreateRayClusterOperator(task_id="create", cluster={"workers": 3})
        web = CurationTaskGroup("web", recipe=RECIPE, cluster=create)
        books = CurationTaskGroup("books", recipe=RECIPE | {"dedup": {"incremental": True}}, cluster=create)
        web >> books >> DeleteRayClusterOperator(task_id="delete", cluster=create.cluster).as_teardown(setups=create)
    DagSerialization.to_dict(dag)
    assert [task.task_id for task in dag.tasks if task.is_setup or "delete" in task.task_id] == ["create", "delete"]
    assert create.downstream_task_ids == {"web.wait_for_cluster", "books.wait_for_cluster", "delete"}
    assert dag.get_task("books.wait_for_earlier_dates").upstream_task_ids == {"web.published"}
    assert dag.get_task("delete").upstream_task_ids == {"create", "books.published"}
    assert dag.get_task("web.filter").cluster == dag.get_task("books.plan").cluster == create.cluster


def test_a_relative_recipe_starts_at_the_dags_file(tmp_path):
    (tmp_path / "r.yaml").write_text("input: data\noutput: out")
    (tmp_path / "d.py").write_text("from corpusmill.airflow import CurationDag\nd = CurationDag('d', recipe='r.yaml')")
    assert runpy.run_path(str(tmp_path / "d.py"))["d"].get_task("plan").recipe["input"] == [f"{tmp_path}/data"]


def test_a_broken_recipe_hides_no_other(tmp_path):
    for name, text in {"good one.yaml": "", "typo.yml": "dedupe: false", "adhoc.yaml": "", ".hidden.yaml": ""}.items():
        (tmp_path / name).write_text(f"input: a\noutput: b\n{text}")
    dags = {dag.dag_id: dag for dag in dags_for(tmp_path)}
    assert {id: len(dag.tasks) for id, dag in dags.items()} == {
        "corpusmill_good_one": 15,
        "corpusmill_typo": 1,
        "corpusmill_adhoc_": 1,
    }
    assert "did you mean 'dedup'" in dags["corpusmill_typo"].description


def test_the_forms_defaults_are_a_recipes_defaults():
    module = runpy.run_path(str(dags_folder() / "adhoc.py"))
    params = {name: RECIPE.get(name) or module["dag"].params.get_param(name).value for name in module["dag"].params}
    assert parse_recipe(module["recipe_from"](params)) == parse_recipe(RECIPE)


def test_parsing_imports_nothing_heavy_and_opens_no_connection():
    code = """
import runpy, sys
sys.addaudithook(lambda event, args: print("connected") if event == "socket.connect" else None)
for file in sys.argv[1:]:
    runpy.run_path(file)
heavy = {"ray", "numba", "pyarrow", "presidio_analyzer", "tokenizers", "fasttext", "sklearn", "kubernetes"}
print(sorted(heavy & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code, *dags_folder().glob("*.py")], text=True) == "[]\n"


def test_names_are_valid_stable_and_distinct():
    identities = [("x" * 200, "manual__2026-12-25T00:00:00+00:00"), ("x" * 201, "a"), ("x" * 200, "a"), ("日本", "a")]
    names = [stable_name(*identity) for identity in identities]
    assert all(re.fullmatch(r"[a-z][a-z0-9-]{0,41}[a-z0-9]", name) for name in names)
    assert len(set(names)) == 4
    assert names == [stable_name(*identity) for identity in identities]


@pytest.mark.parametrize("executor", ["CeleryExecutor", "KubernetesExecutor"])
def test_a_local_cluster_is_refused_where_tasks_run_on_many_hosts(monkeypatch, executor):
    monkeypatch.setenv("AIRFLOW__CORE__EXECUTOR", executor)
    task = RayJobOperator(task_id="t", entrypoint="true", cluster={})
    with pytest.raises(UserError, match="needs all tasks on one host"):
        RunCluster(task.cluster, "name", {"deployment": "airflow"}).acquire("user", {"task": task})


@pytest.mark.parametrize(
    ("fields", "address"),
    [
        ({"host": "head"}, "http://head:8265"),
        ({"host": "head", "port": 99}, "http://head:99"),
        ({"host": " head:99/ "}, "http://head:99"),
        ({"host": "https://ray.example.org/team/"}, "https://ray.example.org/team"),
    ],
)
def test_a_connection_as_people_fill_it_in(fields, address):
    assert client_for(Connection(conn_id="c", conn_type="ray", **fields)).address == address


def test_the_reaper_looks_wherever_recipes_run_even_broken_ones(tmp_path, monkeypatch):
    assert reaper_dag(tmp_path) is None
    (tmp_path / "a.yaml").write_text("{typo: 1, cluster: {kind: kuberay, namespace: data}}")
    (tmp_path / "b.yaml").write_text("{not yaml")
    monkeypatch.setenv("AIRFLOW__CORPUSMILL__REAPER_NAMESPACES", "data, far/team-b")
    dag = reaper_dag(tmp_path)
    DagSerialization.to_dict(dag)
    assert [(task.kubernetes_conn_id, task.namespace) for task in dag.tasks] == [(None, "data"), ("far", "team-b")]


def stored_dag(**settings):
    return DagSerialization.from_dict(DagSerialization.to_dict(CurationDag("d", recipe=RECIPE | settings)))


def test_a_cron_schedule_keeps_its_time_zone():
    timetable = stored_dag(schedule={"cron": "0 2 * * *", "timezone": "Asia/Tokyo"}).timetable
    assert timetable.serialize().items() >= {"expression": "0 2 * * *", "timezone": "Asia/Tokyo"}.items()


def test_a_recipe_can_follow_assets_by_address_or_name():
    condition = stored_dag(schedule={"asset": ["s3://crawl/raw", "books"]}).timetable.serialize()["asset_condition"]
    assert [(one["__type"], one["name"]) for one in condition["objects"]] == [
        ("asset", "s3://crawl/raw"),
        ("asset_ref", "books"),
    ]


def test_incremental_runs_wait_their_turn_before_they_take_a_cluster():
    dag = stored_dag(dedup={"incremental": True})
    assert (dag.max_active_runs, dag.get_task("create_cluster").upstream_task_ids) == (1, {"wait_for_earlier_dates"})


def test_a_storage_connection_becomes_variables(monkeypatch):
    monkeypatch.setenv(
        "AIRFLOW_CONN_STORE", "aws://key:se%2Fcret@/?endpoint_url=http%3A%2F%2F127.0.0.1%3A1&region_name=r"
    )
    monkeypatch.setenv("AIRFLOW_CONN_ROLE", "aws:///?role_arn=arn")
    assert storage_variables("store") == {
        "AWS_ACCESS_KEY_ID": "key",
        "AWS_SECRET_ACCESS_KEY": "se/cret",
        "AWS_SESSION_TOKEN": "",
        "AWS_ENDPOINT_URL_S3": "http://127.0.0.1:1",
        "AWS_REGION": "r",
    }
    with pytest.raises(UserError, match="has role_arn"):
        storage_variables("role")


def test_the_check_of_a_run_never_waits_for_an_earlier_run():
    waiting = {"depends_on_past": True, "wait_for_downstream": True}
    dag = CurationDag("waits", recipe={"input": "/in", "output": "/out"}, default_args=waiting)
    assert [dag.get_task(task).depends_on_past for task in ("publish", "check_published")] == [True, False]
