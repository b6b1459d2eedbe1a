"""One recipe from laptop to queue: its `cluster` section changes neither the work nor the result."""

import pytest

from corpusmill.airflow import CurationDag
from corpusmill.stages.graph import stages_of
from tests.support.data import ARTICLES, write_jsonl

CLUSTERS = [
    {"kind": "local", "workers": 7},
    {"kind": "existing", "address": "http://127.0.0.1:1"},
    {"kind": "kuberay", "image": "worker", "queue": "team-a", "workers": {"replicas": 9}},
    {"kind": "pool", "pool": "main", "team": "search", "image": "worker"},
]


def test_every_kind_of_cluster_reuses_the_laptops_work_and_data_set(mill):
    write_jsonl(mill.input / "a.jsonl", [ARTICLES[id] for id in ("en-1", "en-1", "de-1")])
    settings = {"dedup": True, "language": True, "quality": True}
    on_the_laptop = mill.curate(**settings).path
    for cluster in CLUSTERS:
        assert (mill.curate(cluster=cluster, **settings).path, mill.redone()) == (on_the_laptop, [])


@pytest.mark.parametrize("cluster", CLUSTERS, ids=lambda cluster: cluster["kind"])
def test_its_dag_gives_the_whole_recipe_to_the_stages_of_a_direct_run(mill, cluster):
    recipe = mill.recipe(cluster=cluster, dedup=True, language=True, pii=True, tokenize=True)
    given = [getattr(task, "partial_kwargs", vars(task)) for task in CurationDag("d", recipe=recipe.to_dict()).tasks]
    stages = {one["stage"]: one["recipe"] for one in given if "stage" in one}
    assert stages == {stage.name: recipe.to_dict() for stage in stages_of(recipe)}
