import json
from base64 import b64encode
from contextlib import closing
from urllib.parse import quote, urlencode

import pytest
from playwright.sync_api import expect

from tests.support.api import Api, fake_job
from tests.support.browser import PHONE
from tests.support.cli import Qanat
from tests.support.servers import PASSWORD
from tests.support.sheets import Sheet
from tests.support.waiting import wait_until
from tests.support.workflows import document, report, send, shell, start, wait_for

HOSTILE = '../<script>alert(1)</script>/. ?a=b#c&"é表'


@pytest.fixture(scope="module")
def api(tmp_path_factory, warm_python):
    with closing(Qanat(tmp_path_factory.mktemp("qanat"), warm_python)) as qanat:
        yield (server := Api.start(qanat))
        server.check_log()


def page_of(api, name, **query):
    return Sheet(api, "/ui/workflow?" + urlencode({"name": name, **query}))


def run_page(api, run):
    return Sheet(api, f"/ui/runs/{run}")


def id_of(url):
    return url.rpartition("/")[2]


def states(api, run):
    return {step["name"]: (step["state"], step["tries"]) for step in report(api, run)["steps"]}


def runs_of(api, name):
    return api.get("/api/workflow-runs", workflow=name).ok()["runs"]


def test_a_failed_run_says_why_and_is_recovered_by_keyboard(api, visit, tmp_path):
    flag = tmp_path / "arrived"
    steps = shell("fetch"), shell("load", f"cat {flag}", "fetch"), shell("publish", "true", "load")
    send(api, document(*steps, name="nightly"))
    console = visit(api)
    page = console.open("/ui/workflows")
    page.get_by_role("link", name="nightly").click()
    page.get_by_role("link", name="Run", exact=True).click()
    page.get_by_role("button", name="Start the run").dblclick()

    expect(page.locator("#why")).to_contain_text("No such file")
    expect(page.locator("#graph .bad .label")).to_have_text("load")
    expect(page.locator(".gantt rect")).to_have_count(2)
    page.set_viewport_size(PHONE)
    assert not console.overflows()

    flag.touch()
    page.locator("#main").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Recover")).to_be_focused()
    page.keyboard.press("Enter")

    expect(page.locator("#state")).to_have_text("Finished")
    expect(page.locator("#graph .good")).to_have_count(3)
    expect(page.locator("#why")).to_have_count(0)
    (run,) = runs_of(api, "nightly")
    assert [tries for _, tries in states(api, run["id"]).values()] == [1, 2, 1]


def test_a_form_starts_one_run_as_it_was_filled_in_however_often_it_is_sent(api):
    send(api, document(shell("a"), shell("b", "true", "a"), shell("c", "true", "b"), name="filled"))
    form = page_of(api, "filled").follow("Run")
    fields = {"parameters": f"region=e=u\r\n\r\ndb_password={PASSWORD}", "step": "b", "scope": "upstream"}
    fields |= {"logical_time": "2025-03-31", "priority": "HIGH", "failure_strategy": "END", "worker_group": "gpu"}

    first, again = (form.press("Start the run", **fields, dry_run="on") for _ in range(2))
    changed = form.press("Start the run", dry_run="on")

    assert first == again != changed
    assert len(runs_of(api, "filled")) == 2
    steps = wait_for(api, id_of(first), "FINISHED")["steps"]
    assert [step["state"] for step in steps] == ["SUCCEEDED", "SUCCEEDED", "SKIPPED"]
    words = Sheet(api, first).words
    assert "filled 2025-03-31 00:00:00 Finished dry run" in words
    assert "Priority high On a failure end Worker group gpu" in words
    assert "region e=u db_password ******" in words


@pytest.mark.parametrize(
    ("link", "fields", "status", "cause"),
    [
        ("Run", {"parameters": f"a=1\n{PASSWORD}"}, 400, "line 2 of the parameters has no name"),
        ("Run", {"logical_time": "soon"}, 400, "is not a time"),
        ("Run", {"scope": "sideways"}, 400, "scope: Input should be"),
        ("Run", {"step": "z"}, 404, "has no step z"),
        ("Backfill", {"first": "2025-01-01"}, 400, "fill in both From and To"),
        ("Backfill", {"times": "2025-01-01", "parallel": "many"}, 400, "parallel: Input should be"),
        ("Backfill", {"first": "1990-01-01", "last": "2025-01-01"}, 400, "2,000 runs at most"),
    ],
)
def test_a_wrong_form_says_what_is_wrong_and_starts_nothing(api, link, fields, status, cause):
    send(api, document(name="strict"))

    response = page_of(api, "strict").follow(link).send(f"Start the {link.lower()}", **fields)

    assert (response.status, cause in response.text) == (status, True), response.text
    assert runs_of(api, "strict") == []


def test_a_run_is_paused_resumed_and_stopped(api):
    api.request("PUT", "/api/resources/pool/shut", {"size": 0}).ok()
    send(api, document(shell("a", pool="shut"), name="held"))
    run = start(api, "held")
    wait_until(lambda: "the pool shut lets 0 through" in run_page(api, run).words, "the page to say why")
    assert set(run_page(api, run).forms) == {"Pause", "Stop the run"}

    run_page(api, run).press("Pause")
    wait_for(api, run, "PAUSED")
    assert set(run_page(api, run).forms) == {"Resume", "Stop the run"}
    run_page(api, run).press("Resume")
    wait_for(api, run, "RUNNING")
    run_page(api, run).press("Stop the run", force="on")

    assert wait_for(api, run, "CANCELED")["stop"] == "force"
    assert api.post(f"/ui/runs/{run}/stop", next="/ui/pools").headers["location"] == "/ui/pools"
    assert api.post(f"/ui/runs/{run}/stop", next="//elsewhere.test/").headers["location"] == "/"


def test_a_step_is_forced_and_chosen_steps_run_again_once(api):
    send(api, document(shell("a"), shell("b", "false", "a"), name="forced"))
    wait_for(api, run := start(api, "forced"), "FAILED")
    assert run_page(api, run).send("Count them as succeeded").status == 400

    run_page(api, run).press("Count them as succeeded", step="b")
    wait_for(api, run, "FINISHED")
    form = run_page(api, run).follow("Rerun")
    form.press("Run it again", step="a", scope="only")
    wait_for(api, run, "FINISHED")

    assert form.send("Run it again", step="a", scope="only").status == 409
    assert states(api, run) == {"a": ("SUCCEEDED", 2), "b": ("FORCED", 1)}


def test_steps_lead_to_their_jobs_and_sub_workflows(api):
    copy = {"name": "copy", "task_type": "SeaTunnel", "job": "job.json"}
    files = {"files": {"job.json": b64encode(json.dumps(fake_job()).encode()).decode()}}
    call = {"name": "call", "task_type": "SubWorkflow", "workflow_name": "inner"}
    send(api, document(copy, name="inner") | files, document(call, name="outer"))
    wait_for(api, run := start(api, "outer"), "FINISHED")

    inner = run_page(api, run).follow("Sub-workflow")

    assert inner.links["A step of outer"] == [f"/ui/runs/{run}"]
    job = report(api, runs_of(api, "inner")[0]["id"])["steps"][0]["child"]
    assert inner.links["Job"] == [f"/ui/jobs/{job}"]
    assert f"/ui/logs/{job}" in inner.links["Log"]


def test_a_backfill_shows_what_blocks_it_and_is_stopped_as_a_whole(api):
    send(api, document(shell("a", "false"), name="late"))
    form = page_of(api, "late").follow("Backfill")
    fields = {"first": "2025-03-01", "last": "2025-03-03", "descending": "true", "parallel": "1"}
    url = form.press("Start the backfill", **fields)
    assert form.press("Start the backfill", **fields) == url

    assert wait_for(api, id_of(url), "FAILED")["logical_time"].startswith("2025-03-03")
    sheet = Sheet(api, url)
    assert f"Run {id_of(url)} ended as failed" in sheet.words
    assert "Recover" in sheet.forms
    assert "2025-03-03" not in sheet.follow("Pending 2").words

    assert sheet.press("Stop every run") == url
    assert [run["state"] for run in runs_of(api, "late")] == ["CANCELED", "CANCELED", "FAILED"]


def test_a_schedule_shows_its_next_times_on_its_own_clock_while_it_is_on(api):
    send(api, document(name="timed", schedule="0 30 2 * * ?", timezone="Asia/Tokyo", start_time="2150-01-01"))
    assert all(f"2150-01-0{day} 02:30:00 UTC+09:00" in page_of(api, "timed").words for day in range(1, 6))

    assert "the schedule is off" in Sheet(api, page_of(api, "timed").press("Switch the schedule off")).words
    page_of(api, "timed").press("Switch the schedule on")
    offline = Sheet(api, page_of(api, "timed").press("Take offline"))

    assert "the workflow is offline" in offline.words
    assert "Run" not in offline.links
    assert "2150-01-01 02:30:00" in Sheet(api, offline.press("Put online")).words


def test_the_grid_follows_steps_across_versions_and_pages_to_older_runs(api):
    send(api, document(shell("kept"), name="grown"))
    oldest = start(api, "grown", dry_run=True)
    send(api, document(*(shell(f"new{number}") for number in range(200)), shell("kept"), name="grown"))
    dates = {"first": "2025-01-01", "last": "2025-01-20"}
    api.post("/api/workflows/grown/backfills", {**dates, "steps": ["new0"], "dry_run": True}).ok()
    wait_for(api, oldest, "FINISHED")

    newest = page_of(api, "grown", skip=200)
    older = newest.follow("Older runs")

    assert "too large to draw" in newest.words
    assert "181 to 201 of 201 steps" in newest.words
    assert f"/ui/runs/{oldest}" not in newest.links["✓"]
    assert [url for url in older.links["✓"] if "step" in url] == [f"/ui/runs/{oldest}?step=1#step-1"]
    assert "Older runs" not in older.links
    assert "201 to 201 of 201 steps" in Sheet(api, f"/ui/runs/{runs_of(api, 'grown')[0]['id']}?step=201").words


def test_the_list_is_searched_filtered_and_paged(api):
    send(api, *(document(name=f"Load_{number:02}", project="many") for number in range(31)), document(name="load-x"))

    first = Sheet(api, "/ui/workflows?project=many")

    assert ("Load_29" in first.links, "Load_30" in first.links, "load-x" in first.links) == (True, False, False)
    assert [name for name in first.follow("Next").links if "Load" in name] == ["Load_30"]
    assert [name for name in Sheet(api, "/ui/workflows?q=load_3").links if "Load" in name] == ["Load_30"]
    assert "load-x" not in Sheet(api, "/ui/workflows?q=load_").links
    assert "No workflow matches" in Sheet(api, "/ui/workflows?q=%00%25&project=%00").words


@pytest.mark.parametrize("name", [HOSTILE, ".."])
def test_any_name_stays_text_and_can_be_run_and_deleted(api, name):
    step = shell(name, "printf '\\033[31m<script>' >&2; false")
    send(api, document(step, name=name, project=name, description=HOSTILE))
    listing = Sheet(api, f"/ui/workflows?q={quote(name)}&project={quote(name)}")
    form = listing.follow(name).follow("Run")
    run = id_of(form.press("Start the run", step=name, parameters=f"p={HOSTILE}"))
    wait_for(api, run, "FAILED")

    for sheet in (listing, form, listing.follow(name), run_page(api, run), run_page(api, run).follow("Rerun", -1)):
        assert name in sheet.words
    assert "\\x1b[31m<script>" in run_page(api, run).words
    run_page(api, run).press("Count them as succeeded", step=name)
    assert listing.follow(name).press("Delete it for good") == "/ui/workflows"
    assert "there is no workflow run" in Sheet(api, f"/ui/runs/{run}", 404).words


def test_what_is_unknown_gets_a_helpful_page(api):
    send(api, document(name="known"))

    assert "did you mean 'known'" in Sheet(api, "/ui/workflow?name=knwon", 404).words
    assert "there is no workflow run 7" in Sheet(api, "/ui/runs/7", 404).words
    assert "there is no backfill 7" in Sheet(api, "/ui/backfills/7", 404).words
    assert api.post("/ui/runs/7/recover").status == 404
    for url in ("/ui/runs/x", f"/ui/runs/{2**70}"):
        words = Sheet(api, url, 404).words
        assert ("for an id is not one" in words, "Find a job" in words) == (True, False)
    for url in ("/ui/workflow", "/ui/workflow?name=%00", "/ui/workflows?skip=-1"):
        assert "This request is wrong" in Sheet(api, url, 400).words
