"""Airflow's web UI in Chromium, over a real scheduler."""

import json
import shutil
from types import SimpleNamespace
from urllib.parse import quote, unquote

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from corpusmill.engine.protocol import unpack_tab
from tests.support.data import ARTICLES, Dataset, need, write_jsonl
from tests.support.live_airflow import PASSWORDS, Run
from tests.support.waiting import until

MARKUP = "<img src=x onerror=\"top.hacked=1\"><script>top.hacked=1<\\/script><svg onload='top.hacked=1'>"
SECONDS = 180


@pytest.fixture(scope="module")
def page(airflow):
    need(chromium := shutil.which("chromium"), "needs Debian's chromium")
    until(lambda: airflow.http.get("/dags/corpusmill_adhoc").is_success)
    with sync_playwright() as playwright:
        loopback_only = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=chromium, args=loopback_only)
        page = browser.new_context(base_url=airflow.address, viewport={"width": 1400, "height": 1400}).new_page()
        page.set_default_timeout(SECONDS * 1000)
        expect.set_options(timeout=SECONDS * 1000)
        page.goto("/")
        page.fill("[name=username]", "admin")
        page.fill("[name=password]", PASSWORDS["admin"])
        page.click("button[type=submit]")
        page.wait_for_url(lambda address: "login" not in address)
        yield page


def open_form(page, **values):
    page.goto("/dags/corpusmill_adhoc")
    page.get_by_role("button", name="Trigger").first.click()
    for name, value in values.items():
        page.fill(f"[name=element_{name}]", str(value))
    return page.get_by_role("dialog")


def tab_path(run):
    return f"/corpusmill/dags/{run.dag_id}/runs/{quote(run.id, safe='')}"


@pytest.fixture(scope="module")
def curated(airflow, page, tmp_path_factory):
    folder = tmp_path_factory.mktemp("curated") / "a b; touch hit $(touch hit) {{ ds }} 'q\""
    marked = f"{MARKUP} {ARTICLES['en-2']}"
    texts = [ARTICLES["en-1"], marked, marked, MARKUP, ARTICLES["de-1"], "Beyond the trial's limit."]
    write_jsonl(folder / "in" / f"{MARKUP.replace('/', '')}.jsonl", [{"id": MARKUP, "text": text} for text in texts])
    form = open_form(page, input=folder / "in", output=folder / "out")
    form.get_by_label("Only the first N documents").fill("5")
    form.get_by_role("button", name="Recipe").click()
    page.fill("[name=element_languages]", "en\n")
    form.get_by_role("button", name="Cluster").click()
    form.get_by_label("Workers").fill("1")
    form.get_by_role("button", name="Trigger").click()
    page.wait_for_url("**/runs/**")
    run = Run(airflow, "corpusmill_adhoc", unquote(page.url.rpartition("/runs/")[2]))
    page.get_by_role("link", name="Curation").click()
    tab = page.frame_locator("iframe")
    expect(tab.locator(".steps .done", has_text="plan")).to_contain_text("1 file", timeout=600_000)
    expect(tab.locator(".steps .running .note").first).to_be_visible()
    assert run.ended() == "success"
    return SimpleNamespace(run=run, tab=tab, dataset=Dataset(folder / "out"))


@pytest.mark.thorough
def test_the_tab_of_a_run_from_the_form_comes_to_show_its_numbers(page, curated):
    counts = {"read": 5, "kept": 2, "dropped": 3, "errors": 0}
    assert curated.dataset.report["documents"] == counts
    for name, count in (counts | {"tokens": curated.dataset.report["tokens"]}).items():
        expect(curated.tab.locator(f"[data-count={name}]")).to_have_text(f"{count:,}")
    expect(curated.tab.locator(".reasons tr", has_text="exact_duplicate")).to_contain_text("20.0%")
    expect(curated.tab.locator("[data-signal=word_count] line.limit").first).to_be_attached()


@pytest.mark.thorough
def test_the_adhoc_dag_leaves_no_ray_and_no_text_in_its_logs(airflow, curated):
    assert airflow.local_ray() == []
    logs = "".join(file.read_text() for file in (airflow.home / "logs").rglob("*.log"))
    assert "corpusmill-result" in logs
    assert ARTICLES["en-1"][:30] not in logs


@pytest.mark.thorough
def test_markup_runs_nothing_and_the_page_loads_nothing(page, curated):
    for address in (tab_path(curated.run), (curated.dataset.path / "report.html").as_uri()):
        requests = []
        with page.context.new_page() as own:
            own.on("request", lambda request, requests=requests: requests.append(request.url))
            own.goto(address)
            assert MARKUP in own.locator("blockquote").all_text_contents()
            assert own.locator("img, script, [onload]").count() == 0
            assert (own.evaluate("window.hacked"), len(requests)) == (None, 1)


@pytest.mark.thorough
def test_the_tab_needs_a_login_and_access_to_that_dag(airflow, curated):
    def status(path, user=None):
        headers = {"Authorization": f"Bearer {airflow.token(user, PASSWORDS[user])}"} if user else {}
        return httpx.get(airflow.address + path, headers=headers, trust_env=False, timeout=SECONDS).status_code

    path = tab_path(curated.run)
    assert [status(path), status(path, "guest"), status(path, "admin")] == [401, 403, 200]
    assert status(path.replace("adhoc", "demo"), "guest") == 404
    assert status(path.replace("corpusmill_adhoc", "~"), "guest") in (403, 404)
    assert {status(f"/corpusmill/{other}") for other in ("docs", "openapi.json")} == {404}


@pytest.mark.thorough
def test_tasks_have_names_links_and_progress(airflow, curated):
    run = curated.run
    assert [task["rendered_map_index"] for task in run.tasks() if task["task_id"] == "filter"] == ["en"]
    links = airflow.call("GET", f"{run.path}/taskInstances/filter/links?map_index=0")["extra_links"]
    assert links["Report"] == f"{airflow.address}/dags/{run.dag_id}/runs/{quote(run.id, safe='')}/plugin/curation"
    assert links["Ray dashboard"].startswith("http://127.0.0.1:") and "/#/jobs/cm-filter-" in links["Ray dashboard"]
    assert "1/1 language shards done, " in run.log("split")
    assert "does not ask for classify" in (log := run.log("classify", 1, 0)) and "Submitted" not in log


@pytest.mark.thorough
def test_no_text_is_in_the_database_so_without_the_output_only_the_examples_are_missing(airflow, page, curated):
    stored = b"".join(file.read_bytes() for file in airflow.home.glob("airflow.db*"))
    assert b"corpusmill_note" in stored and ARTICLES["en-2"][:30].encode() not in stored
    note = airflow.call("GET", f"{curated.run.path}/taskInstances/publish/xcomEntries/corpusmill_note")["value"]
    tab = json.dumps(unpack_tab((json.loads(note) if isinstance(note, str) else note)["tab"]))
    assert "largest_clusters" in tab and ARTICLES["en-2"][:30] not in tab
    (curated.dataset.path / "examples.json").rename(curated.dataset.path / "elsewhere")
    page.goto(tab_path(curated.run))
    expect(page.locator("[data-count=kept]")).to_have_text("2")
    expect(page.locator(".examples")).to_contain_text("Airflow cannot read the data set")


def test_a_bad_value_is_refused_in_the_form(page):
    form = open_form(page, input="corpus")
    form.get_by_role("button", name="Trigger").click()
    expect(form).to_contain_text("'must_be': 'an absolute path")


def test_a_failed_run_shows_its_cause(airflow, page):
    run = airflow.trigger("corpusmill_adhoc", input="/in/{date:%Y}")
    assert run.ended() == "failed"
    page.goto(tab_path(run))
    expect(page.locator(".steps .failed")).to_contain_text("{date:%Y} is not a date")
    assert page.locator("meta[http-equiv=refresh]").count() == 0


def test_a_ray_connection_is_made_and_tested_in_its_form(page, running_ray):
    page.goto("/connections")
    page.get_by_role("button", name="Add Connection").click()
    form = page.get_by_role("dialog")
    form.get_by_label("Connection ID").fill("mine")
    form.get_by_role("combobox").first.fill("Ray")
    page.get_by_role("option", name="Ray", exact=True).click()
    address, _, port = running_ray["address"].rpartition(":")
    form.get_by_label("Dashboard address").fill(address)
    form.get_by_label("Port").fill(port)
    form.get_by_label("Token").fill(running_ray["token"])
    form.get_by_role("button", name="Save").click()
    with page.expect_response("**/connections/test") as tested:
        page.get_by_role("button", name="Test Connection").click()
    assert tested.value.json() == {"status": True, "message": "Connected to Ray 2.61.0"}
