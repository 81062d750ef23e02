"""`QANAT_SERVER`: addresses, passwords, lost connections, failover and leases."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from qanat.cli.client.members import member_of
from qanat.cli.client.remote import HttpClient
from qanat.cli.client.waiting import wait_for_end
from qanat.jobfile.reading import read_job
from qanat.model.errors import ConfigError, QanatError
from qanat.model.records import StopKind
from qanat.service.shapes import Order
from tests.cli.helpers import QUIET, fake
from tests.support.servers import PASSWORD
from tests.support.waiting import wait_until

NOWHERE = {"tag_filter": {"zone": "moon"}}


@contextmanager
def stand_in(answer):
    """`answer(method, path, body, headers)` gives a status and a body, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if reply := answer(self.command, self.path, body, self.headers):
                self.send_response(reply[0])
                self.send_header("Location", "/moved")
                self.end_headers()
                self.wfile.write(reply[1].encode())

        do_GET = do_POST = respond  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def relayed(api, method, path, body, headers):
    reply = api.request(method, path, body, headers=headers)
    return reply.status, reply.text


@pytest.fixture
def dead_url():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


@pytest.mark.parametrize(
    "url",
    ["me:sesame@host:80", "http://me:sesame", "http://me:1/sesame@host", "http://me:1#sesame@host", "http://", ""],
)
def test_a_malformed_url_is_refused_without_being_quoted(url):
    with pytest.raises(ConfigError, match="QANAT_SERVER: a server's URL") as refusal:
        member_of(url, None, "QANAT_SERVER")

    assert "sesame" not in str(refusal.value)


def test_commands_find_the_live_server_with_either_kind_of_password_and_load_no_store(qanat, serve, dead_url):
    qanat.env["QANAT_AUTH"] = f"me:{PASSWORD},@/"
    api = serve()
    qanat.env |= {"QANAT_SERVER": f"{dead_url}, {api.url}/", "http_proxy": dead_url}

    def jobs(**variables):
        qanat.env |= variables
        result = qanat("jobs")
        return result.code, result.err.partition("\n")[0]

    assert jobs() == (0, "")
    assert jobs(QANAT_AUTH="me:other") == (1, f"error: {api.url}: the user name or password is wrong")
    assert jobs(QANAT_AUTH="") == (1, f"error: {api.url}: it needs a token, or a user and a password")
    assert jobs(QANAT_SERVER=f"http://me:{PASSWORD},@127.0.0.1")[0] == 2
    unreachable = dead_url.replace("//", f"//me:{quote(PASSWORD, safe='')}@")
    assert jobs(QANAT_SERVER=unreachable) == (1, f"error: cannot reach {dead_url}: Connection refused")

    qanat.env["QANAT_SERVER"] = api.url.replace("//", f"//me:{quote(PASSWORD + ',@/', safe='')}@")
    qanat.env["PYTHONPROFILEIMPORTTIME"] = "1"
    results = [qanat("submit", qanat.job(fake(1), QUIET), "--job-id", 7, "--wait"), qanat("why", 7)]
    assert [(r.code, "http.client" in r.err, "sqlalchemy" in r.err) for r in results] == [(0, True, False)] * 2


@pytest.mark.parametrize(
    "reply", [(200, "<html>"), (200, "{}"), (302, ""), (404, "no"), (404, '{"status": "fail", "message": "no"}')]
)
def test_something_that_is_not_qanat_is_called_that(reply):
    paths = []
    with stand_in(lambda method, path, *_: paths.append(path) or reply) as url:
        client = HttpClient([url])
        for ask in (client.jobs, lambda: client.status(7)):
            with pytest.raises(QanatError, match="is not a Qanat server"):
                ask()

    assert "/moved" not in paths


def test_a_urls_password_wins_over_a_token_and_that_over_qanat_auth(qanat):
    sent = []
    with stand_in(lambda *request: sent.append(request[-1]["Authorization"]) or (401, "")) as url:
        qanat.env |= {"QANAT_SERVER": url, "QANAT_AUTH": "a:b", "QANAT_TOKEN": f" {PASSWORD}\r\n"}
        assert "the token is wrong, or no longer valid\n  fix: set QANAT_TOKEN" in qanat("jobs").err
        qanat.env["QANAT_SERVER"] = url.replace("//", "//me:it@")
        qanat("jobs")

    assert sent == [f"Bearer {PASSWORD}", "Basic bWU6aXQ="]


@pytest.mark.parametrize("status", [421, 429])
def test_an_unknown_host_and_a_throttled_login_are_told_in_the_servers_words(qanat, status):
    with stand_in(lambda *_: (status, '{"status": "fail", "message": "Not so."}')) as qanat.env["QANAT_SERVER"]:
        result = qanat("submit", qanat.job(fake(1), QUIET))

    assert (result.code, result.err) == (1, "error: Not so.\n")


def test_a_submission_whose_reply_is_lost_is_repeated_and_makes_one_job(qanat, serve):
    api, keys = serve(), []

    def answer(method, path, body, headers):
        keys.append(headers["Idempotency-Key"])
        reply = relayed(api, method, path, body, headers)
        return {1: None, 2: (503, "")}.get(len(keys), reply)

    with stand_in(answer) as qanat.env["QANAT_SERVER"]:
        job = qanat.job(fake(1), QUIET)
        results = [qanat("submit", job), qanat("submit", job)]

    assert [result.code for result in results] == [0, 0]
    assert keys[0] == keys[1] == keys[2] != keys[3]
    listed = api.get("/api/jobs").ok()["jobs"]
    assert sorted(job["id"] for job in listed) == sorted(result.out.split()[1] for result in results)


def test_a_wait_survives_the_store_and_its_server_and_tells_of_an_outage_once(qanat, serve, postgres):
    qanat.env["QANAT_STORE"] = postgres.store_url
    first, second = serve(), serve()
    job = qanat.job(fake(1), QUIET, NOWHERE)
    waits = [qanat.start("submit", job, "--wait")]
    qanat.env["QANAT_SERVER"] = f"{first.url},{second.url}"
    waits.append(qanat.start("submit", job, "--wait"))
    wait_until(lambda: all("submitted" in each.out for each in waits), "both submissions")

    postgres.server.kill()
    wait_until(lambda: all("still waiting" in each.err for each in waits), "the outage to be told")
    first.process.kill_all()
    postgres.server.start()
    serve("--tag", "zone=moon")

    assert [(each.wait().code, each.err.count("still waiting")) for each in waits] == [(0, 1)] * 2


def test_a_wait_follows_its_own_run_and_renews_its_lease(qanat, serve):
    api, renewals = serve(), []

    def answer(method, path, body, headers):
        reply = relayed(api, method, path, body, headers)
        if "/lease" in path:
            renewals.append(json.loads(reply[1])["run"])
        return reply

    document = read_job(qanat.job(fake(1), QUIET, NOWHERE), {})
    with stand_in(answer) as url:
        client = HttpClient([url])
        mine = client.submit(Order(document, 7, has_client=True))

        def replace_the_job(report):
            wait_until(lambda: renewals, "a renewal")
            client.stop(7, StopKind.CANCEL)
            client.submit(Order(document, 7))

        ended = wait_for_end(client, mine, replace_the_job, pytest.fail, has_lease=True)

        assert (ended["run"], ended["state"], renewals[0]) == (mine["run"], "CANCELED", mine["run"])
        assert client.stop(7, StopKind.FORCE, mine["run"])["stop"] == "cancel"
        assert client.status(7)["state"] == "PENDING"


def test_a_job_that_is_too_large_to_send_is_bad_usage(qanat, serve):
    qanat.env["QANAT_SERVER"] = serve().url
    copies = "\n".join(f"copy{number} = ${{text}}" for number in range(8))
    (qanat.folder / "large.conf").write_text(f'text = "{"é" * 500_000}"\n{copies}\n')

    result = qanat("submit", "large.conf")

    assert (result.code, "larger than the limit of 16 MiB" in result.err) == (2, True), result
