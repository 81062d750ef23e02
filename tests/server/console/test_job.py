"""A job's page, its actions and its log, on a real server."""

import html
import logging
import re
import time
from contextlib import closing
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from qanat.executors.run_log import stamped
from tests.support import workflows
from tests.support.api import Api, fake_job, job, stream_job
from tests.support.browser import PHONE
from tests.support.cli import Qanat
from tests.support.waiting import wait_until

MARKUP = "<img src=x onerror=alert(1)>"
CONSOLE = {"plugin_name": "Console"}
BLOCKED = {"tag_filter": {"gpu": "yes"}}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with closing(Qanat(tmp_path_factory.mktemp("job"))) as qanat:
        qanat.env["QANAT_ALLOW_CODE"] = "true"
        yield qanat


@pytest.fixture(scope="module")
def api(shared):
    yield (server := Api.start(shared, "--slots", 4))
    server.check_log()


def words(response):
    assert response.status == 200, response.text
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())


def press(api, path, **fields):
    return api.post(path, urlencode(fields), headers={"Content-Type": "application/x-www-form-urlencoded"})


def run_of(api, job_id):
    return api.get(f"/api/jobs/{job_id}").ok()["run"]


def test_one_finds_why_a_blocked_job_waits_and_stops_it(api, visit):
    job_id = api.submit(fake_job(job__name=MARKUP + "W" * 300, **BLOCKED))
    console = visit(api, viewport=PHONE)

    page = console.open(f"/ui/jobs/{job_id}")

    expect(page.get_by_role("region", name="Why it waits")).to_contain_text("no worker has the tag gpu=yes")
    expect(page.get_by_role("heading", level=1)).to_contain_text(MARKUP)
    assert not console.overflows()
    page.get_by_role("button", name="Stop", exact=True).click()
    page.get_by_role("button", name="Stop the job").click()
    expect(page.get_by_role("button", name="Resume", exact=True)).to_be_visible()
    assert api.state(job_id) == "CANCELED"


def test_a_log_grows_in_the_browser_as_text_and_keeps_the_readers_place(api, shared, visit):
    job_id = api.submit(stream_job())
    wait_until(lambda: "rowIndex=5" in api.get(f"/ui/logs/{job_id}").text, "the first rows")

    def write(*texts):
        with (shared.home / "logs" / f"{run_of(api, job_id)}.log").open("a") as file:
            file.write(stamped(time.time(), logging.ERROR, "job", "\n".join(texts)))

    def update():
        with page.expect_response(lambda reply: "/ui/logs/" in reply.url and reply.status == 200):
            page.evaluate("update()")

    write(*(f"old {number}" for number in range(100)))
    page = visit(api).open(f"/ui/logs/{job_id}")
    log = page.locator("#log")
    write(f"{MARKUP}\x1b[31m", "y" * 5000)
    update()
    expect(log.get_by_text(f"{MARKUP}\\x1b[31m")).to_be_in_viewport()
    expect(log).to_contain_text("more of this line")

    log.evaluate("log => log.scrollTop = 100")
    write(*(f"new {number}" for number in range(300)))
    update()
    expect(page.get_by_text("New lines wait")).to_be_visible()
    assert log.evaluate("log => log.scrollTop") == 100

    log.evaluate("log => log.scrollTop = log.scrollHeight")
    update()
    expect(log.get_by_text("new 299")).to_be_in_viewport()
    assert log.get_by_text("old 99").count() == 1
    log.get_by_role("link", name="Read on from here").click()
    expect(page.locator(".line").first).to_contain_text("new 0")
    api.stop(job_id)


def test_the_tabs_show_splits_guarantees_attempts_checkpoints_and_the_masked_text(api, sqlite):
    sqlite.execute("CREATE TABLE items (id INTEGER PRIMARY KEY)")
    sqlite.insert("items", [(number,) for number in range(1, 101)])
    source = sqlite.options(plugin_name="Jdbc", table_path="items", password="pl4nted-s3cret") | {"split.size": 25}
    job_id = api.submit(job(source, CONSOLE, parallelism=2))
    api.wait_for(job_id, "FINISHED")

    progress, timeline, checkpoints, text = (
        words(api.get(f"/ui/jobs/{job_id}", tab=tab)) for tab in ("progress", "timeline", "checkpoints", "text")
    )

    assert re.search(r"items Source\[0\]-Jdbc 100 \S+ B (\d+) of \1 splits", progress)
    assert "Sink[0]-Console is at least once: rows after the last checkpoint" in progress
    assert re.search("Pipeline 1 task 2 move 1 Succeeded", timeline)
    assert re.search(r"Pipeline 1 task 2 move Done [1-9]", checkpoints)
    assert 'password = "******"' in text


def test_rejects_are_counted_with_a_reason_and_the_error_past_their_limit_stays_text(api, tmp_path):
    (tmp_path / "in.csv").write_text("1\n<b>\x1b[0m\n3\n")
    source = {"plugin_name": "LocalFile", "path": str(tmp_path / "in.csv"), "file_format_type": "csv"}
    source["schema"] = {"fields": {"id": "int"}}
    lenient, strict = (
        api.submit(job(source, CONSOLE, rejects__path=str(tmp_path / "bad"), rejects__limit=limit)) for limit in (5, 0)
    )
    api.wait_for(lenient, "FINISHED")
    api.wait_for(strict, "FAILED")

    rejects, failure = api.get(f"/ui/jobs/{lenient}", tab="rejects"), api.get(f"/ui/jobs/{strict}", tab="timeline")

    assert re.search(r"1 row set aside .* more than 5\. .*in\.csv:2: column 'id': '<b>", words(rejects))
    assert "1 of 1 split" in words(api.get(f"/ui/jobs/{lenient}"))
    assert re.search("Why it failed Cause .* more than 0 rows are bad.*'<b>.* Fix ", words(failure))
    assert not any("&#39;<b>" in each.text or "\x1b" in each.text for each in (rejects, failure))


def test_a_stream_is_saved_resumed_forced_and_run_again_only_once(api):
    job_id = api.submit(stream_job())
    path, run = f"/ui/jobs/{job_id}", run_of(api, job_id)
    api.wait_for(job_id, "RUNNING")

    assert press(api, f"{path}/stop?run={run}", kind="gently").status == 400
    assert press(api, f"{path}/stop?run={run}&next=/ui/jobs", kind="savepoint").headers["Location"] == "/ui/jobs"
    api.wait_for(job_id, "SAVEPOINT_DONE")
    assert "captures the changes of no table" in press(api, f"{path}/resume?run={run}", snapshot="t").text
    assert press(api, f"{path}/resume?run={run}").headers["Location"] == path
    press(api, f"{path}/stop?run={run}", kind="force")
    assert api.state(job_id) == "CANCELED"

    key = re.search('name="key" value="(.*?)"', api.get(path).text)[1]
    first, second = (press(api, f"{path}/again?run={run}", key=key).headers["Location"] for _ in range(2))
    assert first == second != path
    api.stop(first.rpartition("/")[2], force=True)


def test_buttons_from_an_old_page_leave_alone_the_job_that_has_its_id_now(api):
    api.submit(fake_job(job__name="former", **BLOCKED), jobId=77)
    old = run_of(api, 77)
    api.stop(77)
    api.submit(fake_job(job__name="latter", **BLOCKED), jobId=77)

    press(api, f"/ui/jobs/77/stop?run={old}", kind="force")
    assert api.state(77) == "PENDING"
    api.stop(77)
    assert press(api, f"/ui/jobs/77/resume?run={old}").status == 409
    assert api.state(77) == "CANCELED"
    assert re.search("former .* given to a newer job", words(api.get("/ui/jobs/77", run=old)))


def test_a_workflows_log_is_filtered_by_step_and_paged(api):
    many = workflows.shell("many", "seq -f 'row %g.' 450")
    workflows.send(api, workflows.document(many, workflows.shell("one", "echo alone", "many")))
    run = workflows.start(api)
    workflows.wait_for(api, run, "FINISHED")

    assert api.get(f"/ui/jobs/{run}").headers["Location"] == f"/ui/runs/{run}"
    of_one = words(api.get(f"/ui/logs/{run}", step="one"))
    assert ("alone" in of_one, "step one starts" in of_one, "row 450" in of_one) == (True, True, False)
    rows, link = [], f"/ui/logs/{run}?after=0"
    while link:
        text = api.get(html.unescape(link)).text
        rows += re.findall(r"row (\d+)\.", text)
        link = (re.findall('href="([^"]+)" rel="next"', text) or [None])[0]
    assert rows == [str(number) for number in range(1, 451)]
    [link] = re.findall('class="at" href="([^#]+)#found', api.get(f"/ui/logs/{run}", q="ROW 77.").text)
    assert re.search(r"row 76\..*row 77\..*row 78\.", words(api.get(html.unescape(link))))


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/ui/jobs/404", 404),
        ("/ui/logs/404", 404),
        ("/ui/jobs/nightly", 404),
        (f"/ui/jobs/404?run={'0' * 32}", 404),
        ("/ui/jobs/404?tab=nothing", 400),
        ("/ui/logs/404?before=-1", 400),
    ],
)
def test_an_unknown_id_or_a_wrong_query_gets_a_page(api, path, status):
    reply = api.get(path)

    assert (reply.status, reply.headers.get_content_type()) == (status, "text/html")
