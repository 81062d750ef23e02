"""Servers that are set up in other ways than the shared one: guarded, under a context path, and two on one store."""

import copy
import http.client
import re
import signal
from contextlib import closing, contextmanager
from datetime import datetime

import pytest

from tests.support.api import Api, fake_job
from tests.support.cli import Qanat
from tests.support.rest import new_id, queued_job, refusal
from tests.support.servers import PASSWORD
from tests.support.waiting import wait_until

CONFIG = """
seatunnel:
  engine:
    http: {enable-http: true, context-path: /sea/tunnel}
  qanat: {queue-limit: 2}
"""


@contextmanager
def guarded_server(folder, *args, **env):
    with closing(Qanat(folder)) as qanat:
        qanat.env |= {"QANAT_AUTH": f"admin:{PASSWORD}", **env}
        (folder / "seatunnel.yaml").write_text(CONFIG)
        api = Api.start(qanat, "--config", folder / "seatunnel.yaml", *args)
        yield api
        api.check_log()


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with guarded_server(tmp_path_factory.mktemp("guarded")) as api:
        yield api


def at_the_root(api):
    client = copy.copy(api)
    client.url = api.url.removesuffix("/sea/tunnel")
    return client


def test_a_context_path_moves_v2_and_leaves_v1(guarded):
    root = at_the_root(guarded)
    assert root.get("/sea/tunnel/running-jobs").ok() == root.get("/hazelcast/rest/maps/running-jobs").ok()
    assert root.get("/hazelcast/rest/instance/metrics").status == 200
    assert "/sea/tunnel/openapi.json" in refusal(root.get("/running-jobs"), 404)


def test_every_route_needs_the_password(guarded):
    stranger = at_the_root(guarded)
    paths = guarded.get("/openapi.json").ok()["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if not path.endswith("/health")]
    assert len(routes) > 50
    for stranger.auth in (None, "admin:wrong"):
        for method, path in routes:
            reply = stranger.request(method.upper(), path)
            refusal(reply, 401)
            assert reply.headers["WWW-Authenticate"] == 'Basic realm="SeaTunnel Web UI"'


def test_a_queue_that_fills_midway_says_which_jobs_it_took(guarded):
    ids = [new_id() for _ in range(3)]
    reply = guarded.post("/submit-jobs", [queued_job() | {"params": {"jobId": job_id}} for job_id in ids])
    assert refusal(reply, 429).endswith(f"in element 3 of the array\n  accepted before it: {ids[0]}, {ids[1]}")
    assert reply.headers["Retry-After"]
    assert [guarded.state(job_id) for job_id in ids] == ["PENDING", "PENDING", None]
    assert "2 jobs at most" in refusal(guarded.post("/submit-job", queued_job()), 429)


def test_any_server_gives_the_whole_log_and_says_who_does_not_answer(postgres, tmp_path_factory):
    store = {"QANAT_STORE": postgres.store_url}
    with guarded_server(tmp_path_factory.mktemp("leader"), **store) as leader:
        wait_until(leader.leads, "the first server to lead")
        with guarded_server(tmp_path_factory.mktemp("other"), "--tag", "a=b", TZ="XXX+7", **store) as other:
            job_id = leader.submit(fake_job(tag_filter={"a": "b"}))
            name, address = f"job-{job_id}.log", other.url.split("/")[2]
            wait_until(lambda: leader.get(f"/log/{name}").text.endswith("FINISHED\n"), "the leader to log the end")

            parts = [line for api in (leader, other) for line in api.get(f"/log/{name}").text.splitlines()]
            whole = sorted(parts, key=lambda line: datetime.fromisoformat(line[:29]))
            assert "rowIndex=" not in leader.get(f"/log/{name}").text
            assert sum("rowIndex=" in line for line in whole) == 5
            for api in (leader, other):
                assert api.get(f"/logs/{name}").text.splitlines() == whole
                for path in ("/logs", f"/logs/{job_id}"):
                    links = {each["logLink"] for each in api.get(path, format="json").ok()}
                    assert links == {f"{leader.url}/logs/{name}", f"{other.url}/logs/{name}"}
            servers = other.get("/system-monitoring-information").ok()
            assert {(each["isMaster"], "processors" in each) for each in servers} == {("true", True), ("false", True)}

            other.process.send_signal(signal.SIGSTOP)
            assert f"{address} does not answer" in leader.get(f"/logs/{name}").text
            listing = leader.get("/logs")
            assert f"{address} does not answer" in listing.text
            assert f"{address} does not answer" in listing.headers["Qanat-Detail"]


def test_servers_that_share_a_home_give_each_line_once(serve):
    first, second = serve(), serve()
    job_id = first.submit(fake_job())
    first.wait_for(job_id, "FINISHED")
    assert second.get(f"/logs/job-{job_id}.log").text.count("rowIndex=") == 5
    assert len(second.get(f"/logs/{job_id}", format="json").ok()) == 1


def test_without_the_store_no_reply_pretends_and_metrics_say_so(postgres, servers, qanat):
    qanat.env["QANAT_STORE"] = postgres.store_url
    api = Api.start(qanat)
    api.post("/submit-jobs", [queued_job(note="x" * 60_000)] * 200).ok()  # More than the sockets hold.
    with closing(http.client.HTTPConnection(api.url.split("/")[2], timeout=60)) as connection:
        connection.request("GET", "/running-jobs")
        listing = connection.getresponse()
        servers("postgres").kill()
        with pytest.raises(http.client.IncompleteRead):
            listing.read()
    for path in ("/running-jobs", "/finished-jobs?page=1", "/job-info/1", "/pending-jobs", "/overview", "/logs"):
        refusal(api.get(path), 503)
    refusal(api.post("/stop-job", {"jobId": 1}), 503)
    assert refusal(api.post("/submit-jobs", [queued_job()]), 503).endswith("accepted before it: none")
    metrics = api.get("/metrics").text
    assert 'qanat_store_up{cluster="seatunnel"} 0.0' in metrics
    assert "job_count" not in metrics
    assert "process_open_fds" in metrics

    servers("postgres").start()
    assert api.get("/pending-jobs", limit=1).ok()["queueSummary"]["size"] == 200
    assert 'qanat_store_up{cluster="seatunnel"} 1.0' in api.get("/metrics").text
    assert "a reply was cut short" in api.process.err
    assert not re.search(r"Traceback|unexpected \w+ in ", api.process.err)
