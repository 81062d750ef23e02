import pytest

from tests.support.api import fake_job
from tests.support.rest import new_id, queued_job, refusal
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def logged(shared_server):
    job_id = shared_server.submit(fake_job(20_000))
    shared_server.wait_for(job_id, "FINISHED")
    wait_until(lambda: shared_server.get(f"/log/job-{job_id}.log").text.endswith("FINISHED\n"), "the log's last line")
    return job_id


def test_a_long_log_comes_whole_as_plain_text(either, logged):
    whole = either.get(f"/logs/job-{logged}.log")
    assert whole.headers["Content-Type"] == "text/plain; charset=utf-8"
    assert whole.headers["X-Content-Type-Options"] == "nosniff"
    assert whole.text.count("rowIndex=") == 20_000
    assert either.get(f"/log/job-{logged}.log").text == whole.text


def test_logs_are_listed_under_their_jobs_ids(api, either, logged):
    name = f"job-{logged}.log"
    entry = {"node": api.url.split("/")[2], "logLink": f"{api.url}/logs/{name}", "logName": name}
    assert either.get(f"/logs/{logged}", format="JSON").ok() == [entry]
    assert entry in either.get("/logs", format="json").ok()
    assert name in either.get("/get-all-log-name").ok()
    for path in ("/logs", f"/logs/{logged}"):
        page = either.get(path)
        assert page.headers["Content-Type"].startswith("text/html")
        assert f'<a href="{entry["logLink"]}">{name}</a>' in page.text
    assert f'<a href="{either.url.removeprefix(api.url)}/log/{name}">' in either.get("/log").text
    assert either.get(f"/logs/{new_id()}", format="json").ok() == []
    refusal(either.get("/logs", format="xml"), 400)


def test_a_reused_id_shows_only_its_newest_log(api):
    job_id = api.submit(fake_job())
    api.wait_for(job_id, "FINISHED")
    api.submit(queued_job(), jobId=job_id)
    assert f"job-{job_id}.log" not in api.get("/get-all-log-name").ok()
    [only_line] = api.get(f"/logs/job-{job_id}.log").text.splitlines()
    assert only_line.endswith("[job] submitted")


@pytest.mark.parametrize("route", ["/log", "/logs"])
def test_only_a_jobs_log_can_be_named(api, route):
    for name in ("../store.db", "..%2Fstore.db", "..", "%00.log", "<b>.log", f"job-{'9' * 19}.log", "job-1.log"):
        reply = api.get(f"{route}/{name}")
        assert reply.status in (400, 404)
        assert name not in refusal(reply, reply.status)
