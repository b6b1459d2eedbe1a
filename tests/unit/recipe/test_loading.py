import pytest

from corpusmill.errors import UserError
from corpusmill.recipe.filtering import rules_for
from corpusmill.recipe.languages import language_code
from corpusmill.recipe.loading import load_recipe, parse_recipe
from corpusmill.stages.graph import stages_of

PATHS = {"input": "/in", "output": "/out"}


def recipe(**settings):
    return parse_recipe({**PATHS, **settings})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dedupe": False}, "unknown key 'dedupe'; did you mean 'dedup'?"),
        ({"dedup": {"fuzzy": {"treshold": 0.8}}}, "dedup.fuzzy: unknown key 'treshold'; did you mean 'threshold'?"),
        ({"dedup": {"fuzzy": {"threshold": 80}}}, "dedup.fuzzy.threshold: Input should be less than or equal to 1"),
        ({"preset": "finweb"}, "did you mean 'fineweb'?"),
        ({"filter": {"toxicity": {"max": 1}}}, "did you mean 'toxicity_score'?"),
        ({"filter": {"word_count": 5}}, "filter.word_count: expected a section with keys such as min, max"),
        ({"filter": {"word_count": {"min": 9, "max": 3}}}, "min 9 is above max 3"),
        ({"filter": {"word_count": {"min": "0,5"}}}, "expected a number"),
        ({"toxicity": False, "filter": {"toxicity_score": {"max": 1}}}, "needs the toxicity section"),
        ({"pii": {"entities": ["email"]}}, "unknown entity 'EMAIL'"),
        ({"pii": {"entities": ["person"]}}, "have a key of their own: names: true"),
        ({"language": {"model": "cld"}}, "did you mean 'cld2'?"),
        ({"cluster": {"kind": "locale"}}, "did you mean 'local'?"),
        ({"cluster": {"worker": 2}}, "did you mean 'workers'?"),
        ({"cluster": {"kind": "existing"}}, "either conn_id or address"),
        ({"schedule": "daily"}, "neither a cron expression"),
        ({"output": None}, "output: is required"),
        ({"input": []}, "input: "),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(UserError) as refused:
        load_recipe({**PATHS, **settings})
    assert message in str(refused.value)


def test_a_section_is_merged_over_its_preset_key_by_key():
    merged = recipe(preset="fineweb", language={"model": "cld2"}, quality=True)
    assert (merged.language.model, merged.language.keep, merged.language.min_score) == ("cld2", ("en",), 0.65)
    assert "c4" in merged.quality.rules
    assert merged.toxicity is None
    assert recipe(preset="fineweb", toxicity=True).toxicity.model == "profanity-check"


@pytest.mark.parametrize("preset", ["default", "fineweb"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"dedup": {"fuzzy": False}, "quality": False, "filter": False, "toxicity": True},
        {"filter": {"word_count": {"min": 0, "max": False, "languages": {"JA": {"min": 3}}}}},
        {"pii": {"names": True}},
        {"pii": {"names": {"DE": "de_core_news_sm", "en": "/models/en"}}},
        {"language": {"keep": None}, "cluster": {"kind": "existing", "address": "http://head:8265"}},
    ],
)
def test_a_job_reads_the_recipe_that_was_checked(preset, settings):
    checked = recipe(preset=preset, **settings)
    assert parse_recipe(checked.to_dict()) == checked


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_as_people_save_it(tmp_path, encoding, newline):
    lines = ["input: crawl [2026]/", "output: 007", "language: {keep: [no, EN]}", "quality: off", "pii:", ""]
    (tmp_path / "r.yaml").write_bytes(newline.join(lines).encode(encoding))
    loaded = load_recipe(tmp_path / "r.yaml")
    assert (loaded.input, loaded.output) == ((f"{tmp_path}/crawl [2026]",), f"{tmp_path}/007")
    assert loaded.language.keep == ("no", "en")
    assert (loaded.quality, loaded.pii.action) == (None, "redact")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input: a\noutput: b\ninput: c\n", "line 3: the key 'input' is given twice"),
        ("input: a\nschedule: @daily\n", "quote a value that starts with"),
        ("", "is not a recipe"),
    ],
)
def test_a_file_that_is_no_recipe(tmp_path, text, message):
    (tmp_path / "r.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_recipe(tmp_path / "r.yaml")


def test_the_graph_joins_across_stages_that_are_off():
    stages = stages_of(recipe(dedup={"fuzzy": False}, tokenize=False, quality=False, pii=False, toxicity=False))
    assert {stage.name: stage.after for stage in stages} == {
        "plan": (),
        "ingest": ("plan",),
        "exact_dedup": ("ingest",),
        "language": ("ingest",),
        "split": ("exact_dedup", "language"),
        "filter": ("split",),
        "publish": ("filter",),
    }


def test_bounds_move_lift_and_add_rules():
    bounds = {"word_count": {"min": 0, "max": 99, "languages": {"ja": {"min": False}}}}

    def limits(language):
        return {r.reason: r.limit for r in rules_for(recipe(filter=bounds), language) if r.signal == "word_count"}

    assert limits("en") == {"too_short": 0, "word_count_above_max": 99}
    assert limits("ja") == {"word_count_above_max": 99}


@pytest.mark.parametrize(
    ("code", "labels"),
    [
        ("en", ["EN", "en-GB", "__label__en", "__label__eng_Latn"]),
        ("zh", ["zh-Hant", "__label__cmn_Hani"]),
        ("he", ["iw", "__label__heb_Hebr"]),
        ("no", ["nb", "__label__nob_Latn"]),
        ("tl", ["tl", "fil", "__label__tgl_Latn"]),
        ("und", ["un", "xx-Goth", "../"]),
        ("ceb", ["__label__ceb_Latn"]),
    ],
)
def test_one_code_for_each_language(code, labels):
    assert {language_code(label) for label in labels} == {code}


@pytest.mark.parametrize(
    "settings",
    [
        {"language": {"model": "https://me:SECRET@example.org/m.bin"}},
        {"tokenize": {"tokenizer": "https://example.org/t?signature=SECRET&file=t.json"}},
        {"output": "s3://key:SECRET@bucket/out"},
        {"cluster": {"kind": "existing", "address": "http://me:SECRET@head"}},
        {"cluster": {"kind": "existing", "address": "http://head:SECRET"}},
    ],
)
def test_an_address_with_a_secret_is_refused_and_not_repeated(settings):
    with pytest.raises(UserError) as refusal:
        load_recipe({"input": "a", "output": "b", **settings})
    assert "SECRET" not in str(refusal.value)
