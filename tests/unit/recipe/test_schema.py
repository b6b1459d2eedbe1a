import pytest

from corpusmill.errors import UserError
from corpusmill.recipe.cluster_kinds import KINDS
from corpusmill.recipe.loading import load_recipe
from corpusmill.recipe.section import Section
from docs.write_reference import PAGE
from tests.support.manual import ROOT
from tests.support.schema import as_an_editor_reads, validator

PATHS = "input: in\noutput: out\n"
KUBERAY = "cluster:\n  kind: kuberay\n  image: worker:1\n  "


@pytest.fixture
def load(tmp_path):
    def from_text(text):
        (tmp_path / "r.yaml").write_text(text)
        return load_recipe(tmp_path / "r.yaml")

    return from_text


def test_it_is_a_schema_of_its_dialect():
    validator().check_schema(validator().schema)


@pytest.mark.parametrize(
    "text",
    [
        "quality: false\ntoxicity: true\npii:\nreport:\ncluster:\npreset:\nrepair: 'yes'\ngates: 'off'",
        "dedup: {fuzzy: false, against: earlier}\nwork: 2026",
        "dedup: {fuzzy: , exact: false}\nlanguage: {keep: en, min_score: fineweb2}",
        "quality: {rules: c4}\npii: {entities: [email_address, US_SSN], names: true}",
        "stages: mine:count\ncontainers: false\nclassifiers: false",
        "stages: [first, {use: 'm:f', settings: {a: [1, {b: null}]}, prefix: a_}, {use: third, settings: }]",
        "stages: mine\nfilter: {my_own: {min: 0.5}, word_count: {max: false, languages: {ja: {min: 3}}}}",
        "containers: {tag: {command: ./tag, signals: a, cpu: 0.5}}\nclassifiers: {edu: {model: m.bin, label: 1}}",
        "schedule: '@daily'",
        "schedule: {asset: raw, timezone: UTC}",
        "cluster: {workers: auto, lease: 90}",
        "cluster: {kind: existing, address: 'http://head:8265', startup_timeout: 1.5h}",
        KUBERAY + "workers: auto\n  env: {A: true, B: 1, C: , D: {secret: s, key: k}}\n  head: {cpu: 2}",
        KUBERAY + "cache: {fluid: {mount: /, options: {a: true}}}\n  tolerations: {key: spot}",
        "cluster: {kind: pool, pool: main, team: a, image: w, regions: eu, workers: [{gpus: 1, gpu_kind: a100}]}",
    ],
)
def test_it_accepts_a_recipe_as_written_and_as_resolved(load, text):
    validator().validate(as_an_editor_reads(PATHS + text))
    validator().validate(load(PATHS + text).to_dict())


def test_it_accepts_the_recipes_that_we_ship():
    files = [*ROOT.glob("dags/recipes/**/*.yaml"), *ROOT.glob("examples/**/*.yaml")]
    assert files
    for file in files:
        validator().validate(as_an_editor_reads(file.read_text()))
        validator().validate(load_recipe(file).to_dict())


@pytest.mark.parametrize(
    "text",
    [
        "input: in",
        "input: []\noutput: out",
        "input: in\noutput:",
        *(
            PATHS + mistake
            for mistake in [
                "dedupe: false",
                "dedup: {fuzzy: {treshold: 0.8}}",
                "dedup: {fuzzy: {threshold: 80}}",
                "preset: finweb",
                "quality: flase",
                "quality: {rules: [gofer]}",
                "pii: {entities: email}",
                "filter: {word_count: 5}",
                "filter: {word_count: {min: true}}",
                "stages: mine\nfilter: {my_own: {minimum: 1}}",
                "stages: [{use: mine, setings: {}}]",
                "classifiers: {Edu: {model: m.bin}}",
                "schedule: {chron: '@daily'}",
                "cluster: {kind: locale}",
                "cluster: {lease: 5 minutes}",
                "cluster: {lease: 0}",
                "cluster: {image: worker}",
                "cluster: {kind: kuberay}",
                KUBERAY + "team: a",
                KUBERAY + "head: {memory: 8}",
                KUBERAY + "workers: [{replica: 2}]",
                KUBERAY + "pod_template: {specs: {}}",
            ]
        ),
    ],
)
def test_it_refuses_what_the_models_refuse(load, text):
    assert not validator().is_valid(as_an_editor_reads(text))
    with pytest.raises(UserError):
        load(text)


def test_it_offers_signals_and_kinds_and_explains_without_links():
    keys, definitions = validator().schema["properties"], validator().schema["definitions"]
    assert {"word_count", "toxicity_score", "contamination_count"} <= set(keys["filter"]["anyOf"][0]["properties"])
    assert [definitions[model.__name__]["properties"]["kind"]["const"] for model in KINDS.values()] == list(KINDS)
    assert keys["output"]["description"] == "The folder to publish in."


def sections(model=Section):
    for child in model.__subclasses__():
        if child.__module__.startswith("corpusmill.recipe.") and not child.__name__.startswith("_"):
            yield child
            yield from sections(child)


def test_every_key_is_described_in_the_reference():
    page = PAGE.read_text(encoding="utf-8")
    missing = {
        f"{model.__name__}.{name}"
        for model in sections()
        for name, field in model.model_fields.items()
        if not field.description or (name != "kind" and f"| {field.description} |" not in page)
    }
    assert missing == set()
