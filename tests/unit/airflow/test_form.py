import pytest
from airflow.sdk.definitions.param import ParamsDict
from airflow.sdk.exceptions import ParamValidationError

from corpusmill.airflow.form import cluster_from, fields, recipe_from
from corpusmill.airflow.run_cluster import cluster_settings
from corpusmill.errors import UserError
from corpusmill.recipe.cluster_kinds import parse_cluster

KUBERAY = {"kind": "kuberay", "image": "worker", "workers": {"min_replicas": 4, "max_replicas": 9}}


def filled(cluster=KUBERAY, **values):
    params = ParamsDict(fields(parse_cluster(cluster)))
    params.update(values)
    return params.validate()


def test_every_field_has_a_title_a_description_a_type_and_a_section():
    for name, param in fields(parse_cluster({})).items():
        assert param.description and {"title", "type", "section"} <= set(param.schema), name


@pytest.mark.parametrize(
    "values",
    [
        {"limit": 0},
        {"workers": 10},
        {"workers": {"pod_template": {}}},
        {"queue": "a, b"},
        {"languages": ["English"]},
        {"input": "relative.jsonl"},
        {"cluster": {}, "queue": "a"},
        {"cluster": {"kind": "existing", "conn_id": "ray"}, "workers": 1},
    ],
)
def test_a_bad_value_is_refused(values):
    with pytest.raises(ParamValidationError, match=list(values)[-1]):
        filled(**values)


def test_the_form_changes_the_number_of_workers_and_the_queue_and_nothing_else():
    settings = cluster_settings(KUBERAY)
    params = filled(workers=2, queue="night") | {"image": "other", "cluster": {"image": "other"}}
    wanted = KUBERAY | {"queue": "night", "workers": {"min_replicas": 2, "replicas": 2, "max_replicas": 9}}
    assert cluster_from(settings, params) == cluster_settings(wanted)
    assert cluster_from(settings, filled()) == settings
    assert cluster_from(cluster_settings({}), filled({}, workers=1))["workers"] == 1


@pytest.mark.parametrize("name", ["input", "output", "tokenizer"])
@pytest.mark.parametrize(
    "path",
    [
        "/etc/a",
        "/data.x2/a",
        "/dataxx/a",
        "/data.x/../a",
        "/data.x/\n/../..",
        "/data.x/{date:[..]}/a",
        "~/a",
        "s3://b/c",
    ],
)
def test_an_operator_confines_the_paths(monkeypatch, name, path):
    monkeypatch.setenv("AIRFLOW__CORPUSMILL__ADHOC_PREFIXES", "/data.x/, s3://b/team a")
    allowed = filled(input="/data.x/a..b/*.gz", output="s3://b/team a", tokenizer="/data.x/tokenizer.json")
    assert (recipe_from(allowed)["output"], recipe_from(filled())["output"]) == ("s3://b/team a", "/data.x/output")
    with pytest.raises(ParamValidationError):
        filled(**{name: path})
    with pytest.raises(UserError, match=f"The {name} has to be in /data.x or"):
        recipe_from(allowed | {name: path})
