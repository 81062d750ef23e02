import signal
from contextlib import closing

import pytest

from tests.support.api import Api, fake_job
from tests.support.cli import Qanat
from tests.support.servers import PASSWORD
from tests.support.sheets import Sheet
from tests.support.waiting import wait_until
from tests.support.workflows import document, send, shell, start, wait_for

HOSTILE = '../<script>alert(1)</script>?a=b#c&"'


@pytest.fixture(scope="module")
def api(tmp_path_factory, warm_python):
    with closing(Qanat(tmp_path_factory.mktemp("qanat"), warm_python)) as qanat:
        qanat.env["DW_PASSWORD"] = PASSWORD
        yield (server := Api.start(qanat, "--slots", 3, "--tag", "zone=<b>east"))
        server.check_log()


def showing(api, url, words):
    return wait_until(lambda: words in (sheet := Sheet(api, url)).words and sheet, f"{url} to show {words!r}")


def resources(api, kind):
    return {each["name"]: each["settings"] for each in api.get(f"/api/resources/{kind}").ok()["resources"]}


def test_a_pool_shows_who_holds_and_who_waits_and_is_resized_and_deleted(api):
    Sheet(api, "/ui/pools").press("Add it", name=HOSTILE, size=1)
    assert Sheet(api, "/ui/pools").send("Add it", name=HOSTILE, size=9).status == 409
    assert Sheet(api, "/ui/pools").send("Set the size", size="-1").status == 400
    send(api, document(*(shell(name, "sleep 600", pool=HOSTILE) for name in "ab"), name="pooled"))
    run = start(api, "pooled")

    pools = showing(api, "/ui/pools", f"{HOSTILE} 1 of 1 pooled / a")
    assert pools.links["pooled / b"] == [f"/ui/runs/{run}?step=2#step-2"]
    pools.press("Set the size", size=2)

    workers = showing(api, "/ui/workers", "2 of 3")
    assert all(words in workers.words for words in ("Leader", "zone=<b>east", "pooled/a 1 task", "pooled/b 1 task"))
    pools.press("Delete the pool")
    assert resources(api, "pool") == {}
    api.post(f"/api/workflow-runs/{run}/stop", {}).ok()
    wait_for(api, run, "CANCELED")


def test_a_node_that_is_killed_stays_on_the_pages(serve):
    api = serve()
    wait_until(api.leads, "the lead")
    other = serve()
    name = other.url.removeprefix("http://")
    showing(api, "/ui/workers", name)

    other.process.send_signal(signal.SIGKILL)

    showing(api, "/", f"{name} is gone")
    assert f"{name} has died" in Sheet(api, "/ui/workers").words


def test_a_connection_names_where_its_password_is_and_never_holds_it(api):
    api.request("PUT", "/api/resources/secret/vaulted", {"value": PASSWORD}).ok()
    form = Sheet(api, "/ui/connections").follow("Add a connection")
    url = "postgresql://127.0.0.1:1/dw"
    assert form.send("Save", name=HOSTILE, url=f"postgresql://u:{PASSWORD}@127.0.0.1:1/dw").status == 400
    assert form.send("Save", name=HOSTILE, url=url, reference=PASSWORD).status == 400

    listing = Sheet(api, form.press("Save", name=HOSTILE, url=url, user="u", place="password_env", reference="DW"))
    assert f"{HOSTILE} {url} u Variable DW" in listing.words
    assert "Stored secrets vaulted" in listing.words
    listing.follow("Edit").press("Save", url=url, place="password_secret", reference="vaulted")

    settings = resources(api, "connection")[HOSTILE]
    assert {key: value for key, value in settings.items() if value} == {"url": url, "password_secret": "vaulted"}
    listing.press("Delete the connection")
    assert "there is no connection named" in Sheet(api, listing.links["Edit"][0], 404).words


def test_connections_in_use_are_shown_against_their_cap(api, postgres):
    settings = {"url": postgres.url, "user": postgres.server.user, "password_env": "DW_PASSWORD"}
    api.request("PUT", "/api/resources/connection/dw", settings).ok()
    step = {"name": "slow", "task_type": "Sql", "datasource_name": "dw", "sql": "select pg_sleep(600)"}
    send(api, document(step, name="query"))
    run = start(api, "query")

    sheet = showing(api, "/ui/connections", "query/slow 1 connection")

    assert f"127.0.0.1:{postgres.server.port} 1 of 32" in sheet.words
    api.post(f"/api/workflow-runs/{run}/stop", {}).ok()
    wait_for(api, run, "CANCELED")
    api.request("DELETE", "/api/resources/connection/dw").ok()


def test_alerts_say_why_they_are_not_sent_and_channels_hide_their_urls(api):
    api.request("PUT", "/api/resources/channel/hook", {"url": f"http://127.0.0.1:1/{PASSWORD}"}).ok()
    api.request("PUT", "/api/resources/channel/ops", {"url_env": "NOT_SET", "on": ["failure"]}).ok()
    send(api, document(shell("a", "false"), name="broken"))
    run = start(api, "broken")

    sheet = showing(api, "/ui/alerts", "NOT_SET, which is not set")

    assert f"Workflow {run} (broken) FAILED" in sheet.words
    assert "hook http://******" in sheet.words


def test_a_job_that_waits_for_a_tag_starts_when_a_node_is_given_it(serve):
    api = serve()
    job, workers = api.submit(fake_job(tag_filter={"zone": "east"})), Sheet(api, "/ui/workers")
    assert workers.send("Replace the tags", tags="east").status == 400

    workers.press("Replace the tags", tags="zone = east\r\n\r\ngroup=a,b")

    api.wait_for(job, "FINISHED")
    assert "zone=east" in Sheet(api, "/ui/workers").words


def test_a_drained_node_exits_and_the_deed_is_on_record(serve):
    api = serve()
    workers = Sheet(api, "/ui/workers")
    assert [workers.send("Drain the node", grace=grace).status for grace in ("soon", "31d")] == [400, 400]

    workers.press("Drain the node", grace="5s")

    ended = api.process.wait()
    assert ended.code == 0
    assert f"drain '{api.url.removeprefix('http://')}'" in ended.err
