import re
import socket
from urllib.parse import urlsplit

import pytest

from tests.support.api import fake_job
from tests.support.routes import every_route
from tests.support.workflows import document, send, shell, start, wait_for

ROLES = [None, "read", "submit", "admin"]
LEAST_ROLES = {
    None: "GET /health; (GET|POST) /ui/login; GET /ui/static/.*",
    "admin": """
        GET /(api|ui)/(audit|tokens); (POST|DELETE) /api/tokens; POST /update-tags; POST /(api|ui)/workers/drain;
        POST /ui/workers/tags;
        POST /api/workflows; DELETE /api/workflows/1; POST /ui/workflow/delete;
        (PUT|DELETE) /api/resources/1/1; POST /ui/(pools|connections)/(set|delete); GET /ui/connections/set""",
    "submit": """
        POST /(submit|stop)-jobs?; POST /submit-job/upload; POST /api/jobs(/1/(resume|stop|lease))?;
        POST /ui/jobs/1/(stop|resume|again); POST /ui/submit(/preview)?; GET /ui/previews/1; POST /ui/previews/1/stop;
        (PUT|DELETE) /api/cursors; POST /api/workflow-runs/1/1; POST /api/workflows/1/(runs|backfills|online|offline);
        (GET|POST) /ui/workflow/(run|backfill); POST /ui/workflow/switch; POST /ui/runs/1/1; GET /ui/runs/1/rerun""",
    "read": "POST /encrypt-config; POST /ui/submit/check; POST /ui/logout; GET .*",
}
"""The first that matches. A new route that changes anything fails the walk until it is listed here."""


def least_role(method, path):
    asked = f"{method} {path.removeprefix('/hazelcast/rest/maps')}".replace("HEAD", "GET")
    for role, patterns in LEAST_ROLES.items():
        if any(re.fullmatch(pattern.strip(), asked) for pattern in patterns.split(";")):
            return role
    pytest.fail(f"{asked} is not listed")


def test_c11_every_route_admits_just_the_roles_that_it_should(guarded):
    callers = [(None, guarded.nobody), *((role, guarded.holding(role)) for role in ROLES[1:])]
    routes, wrong = every_route("1"), []

    for method, path in routes:
        for role, api in [*callers, ("admin", guarded.account)]:
            is_allowed = ROLES.index(role) >= ROLES.index(least_role(method, path))
            reply = api.request(method, path)
            refusal = reply.status if reply.status in (401, 403) else None
            if refusal != (None if is_allowed else 403 if role else 401):
                wrong.append((method, path, role, reply.status))
            assert "default-src 'none'" in reply.headers["Content-Security-Policy"]

    assert wrong == []
    assert {("GET", "/"), ("GET", "/openapi.json"), ("POST", "/hazelcast/rest/maps/submit-job")} < set(routes)


def test_no_route_that_changes_anything_obeys_another_sites_page(guarded):
    changing = [(method, path) for method, path in every_route("1") if method not in ("GET", "HEAD")]

    for headers in ({"Origin": "http://page.test"}, {"Sec-Fetch-Site": "same-site"}):
        assert {guarded.account.request(*route, headers=headers).status for route in changing} == {403}


@pytest.mark.parametrize("path", ["/nowhere", "/health/../api/jobs", "//api/jobs", "/ui/static/../../api/jobs"])
def test_an_odd_path_is_no_way_past_the_login(guarded, path):
    assert guarded.nobody.get(path).status == 401


def job_step(transforms):
    config = "source { FakeSource { schema { fields { id = int } } } }, transform { %s }, sink { Console {} }"
    return {"name": "copy", "task_type": "SeaTunnel", "config": config % transforms}


def test_a_submitter_sets_going_only_workflows_that_run_no_code(guarded):
    admin, submitter = guarded.account, guarded.holding("submit")
    python = 'Python { function = "own:change" }'
    calling = {"name": "call", "task_type": "SubWorkflow", "workflow_name": "script"}
    coded = [document(shell("a", "false"), name="script"), document(job_step(python), name="py"), document(calling)]
    send(admin, *coded, document(job_step(""), name="plain"))
    failed = start(admin, "script")
    wait_for(admin, failed, "FAILED")

    refused = [
        *(submitter.post(f"/api/workflows/{name}/runs") for name in ("script", "py", "w")),
        submitter.post("/api/workflows/script/backfills", {"times": ["2027-01-01"]}),
        submitter.post("/api/workflows/script/online"),
        *(submitter.post(f"/api/workflow-runs/{failed}/{each}") for each in ("recover", "rerun", "force-success")),
        submitter.post("/api/workflows/plain/backfills", {"times": ["2027-01-01"], "dependents": "all"}),
    ]

    assert {(reply.status, "needs the admin role" in reply.text) for reply in refused} == {(403, True)}
    wait_for(submitter, start(submitter, "plain", parameters={"day": "2027-01-01"}), "FINISHED")
    assert submitter.post(f"/api/workflow-runs/{failed}/stop").status == 200
    assert submitter.post("/api/workflows/script/offline").status == 200


def test_a_submitters_parameters_can_neither_bring_code_in_nor_redirect_a_password(guarded):
    admin, submitter = guarded.account, guarded.holding("submit")
    login = 'url = "jdbc:postgresql://${host}/d", user = u, password = inline-word, query = "SELECT 1"'
    with_password = job_step("") | {"config": f"source {{ Jdbc {{ {login} }} }}, sink {{ Console {{}} }}"}
    either = '${kind} { function = "own:change", metadata_fields { Table = origin } }'
    calling = {"name": "call", "task_type": "SubWorkflow", "workflow_name": "login"}
    send(
        admin,
        document(job_step("${steps}"), name="hidden", param={"steps": 'Python { function = "own:change" }'}),
        document(job_step(either), name="open", param={"kind": "Metadata"}),
        document(with_password, name="login", param={"host": "127.0.0.1:1"}),
        document(calling, name="parent"),
    )

    coded = start(submitter, "open", parameters={"kind": "Python"})
    redirected = [start(submitter, name, parameters={"host": "127.0.0.1:2"}) for name in ("login", "parent")]

    assert submitter.post("/api/workflows/hidden/runs").status == 403
    assert "runs code, and whoever started" in wait_for(admin, coded, "FAILED")["error"]
    for run in redirected:
        assert "could send to another server" in wait_for(admin, run, "FAILED")["error"]


def test_what_the_gate_turns_away_is_on_record_without_flooding_it(guarded):
    for number in range(20):
        guarded.nobody.post(f"/attempt-{number}", headers={"Host": "stranger.test"})

    recorded = [subject for _, subject, _ in guarded.deeds("(unknown)") if "attempt" in subject]
    assert recorded[0] == "/attempt-0 (under an unknown name)"
    assert len(recorded) <= 2  # A minute may have turned meanwhile.


def test_odd_and_endless_headers_are_refused_without_a_fault(guarded):
    assert guarded.account.get("/ui/nowhere", headers={"Referer": "http://["}).status == 404
    url = urlsplit(guarded.nobody.url)

    with socket.create_connection((url.hostname, url.port), timeout=20) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nX: " + b"x" * 2**17)
        assert connection.recv(100).startswith(b"HTTP/1.1 431 ")


def test_the_audit_log_says_who_did_what_and_who_was_denied(guarded):
    ann, bob = (guarded.holding(guarded.new_token(*each)) for each in (("ann", "submit"), ("bob", "read")))

    ann.wait_for(ann.submit(fake_job(), jobId=71, jobName="orders"), "FINISHED")
    ann.stop(71, force=True)
    ann.post("/submit-job", "{")
    bob.post("/stop-job", {"jobId": 71})
    bob.get("/api/audit")
    bob.info(71)

    assert guarded.deeds("ann") == [
        ("submit", "Job 71 (orders)", "done"),
        ("stop by force", "Job 71 (orders)", "done"),
        ("POST", "/submit-job", "refused with 400"),
    ]
    assert guarded.deeds("bob") == [("POST", "/stop-job", "denied"), ("GET", "/api/audit", "denied")]
    assert ("create", "token ann, with the submit role", "done") in guarded.deeds("account:ops")
    assert "audit: ann from 127.0.0.1: submit 'Job 71 (orders)': done" in ann.process.err
