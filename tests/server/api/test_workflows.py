"""The routes for workflows: their shapes, their statuses, and who may define."""

import base64
from contextlib import closing

import pytest

from qanat.service.workflows import shapes
from tests.server.api.described import assert_described
from tests.support.api import Api
from tests.support.cli import Qanat
from tests.support.servers import PASSWORD
from tests.support.workflows import document, send, shell, start, wait_for

RELAYED = {"X-Forwarded-For": "192.0.2.1"}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with closing(Qanat(tmp_path_factory.mktemp("qanat"))) as qanat:
        qanat.env["API_TOKEN"] = "the server's own"
        started = Api.start(qanat)
        yield started
        started.check_log()


def test_replies_have_the_shapes_that_openapi_gives(api):
    one, run = "/api/workflows/{name}", "/api/workflow-runs/{id}"
    applied = api.post("/api/workflows", {"workflows": [document(name="shapes", schedule="0 0 0 1 1 ? 2199")]})
    started = api.post("/api/workflows/shapes/runs")
    wait_for(api, run_id := started.ok()["id"], "FINISHED")
    replies = {
        ("post", "/api/workflows"): (shapes.Applied, applied),
        ("post", f"{one}/runs"): (shapes.WorkflowRun, started),
        ("get", one): (shapes.WorkflowDetails, api.get("/api/workflows/shapes")),
        ("get", run): (shapes.WorkflowReport, api.get(f"/api/workflow-runs/{run_id}")),
        ("post", run + "/{operation}"): (shapes.WorkflowRun, api.post(f"/api/workflow-runs/{run_id}/rerun")),
        ("post", f"{one}/offline"): (shapes.WorkflowEntry, api.post("/api/workflows/shapes/offline")),
    }

    assert_described(api, replies)


def test_a_repeated_key_gives_the_first_run_in_whatever_order_its_parameters_come(api):
    send(api, document(name="keyed"))

    def started(**parameters):
        return api.post("/api/workflows/keyed/runs", {"parameters": parameters}, headers={"Idempotency-Key": "order"})

    assert started(a="1", b="2").ok()["id"] == started(b="2", a="1").ok()["id"]
    assert started(a="1", b="3").status == 400


def test_each_refusal_has_its_own_status(api):
    send(api, document(shell("a", worker_group="moon")), document(name="off", release_state="offline"))
    run, runs = start(api), "/api/workflows/w/runs"
    odd = ("\0", "\ud800")

    replies = [
        (404, api.get("/api/workflows/absent")),
        (404, api.get("/api/workflows/w", project="absent")),
        (404, api.get("/api/workflow-runs/1")),
        (404, api.get(f"/api/jobs/{run}")),
        (404, api.post(runs, {"steps": ["absent"]})),
        (404, api.request("DELETE", "/api/resources/pool/absent")),
        (409, api.post("/api/workflows/off/runs")),
        (409, api.post(f"/api/workflow-runs/{run}/recover")),
        (409, api.request("DELETE", "/api/workflows/w")),
        (400, api.post(f"/api/workflow-runs/{run}/explode")),
        *((400, api.get(f"/api/workflows{rest}")) for rest in ("/a%00", "?project=a%00", "/w?project=a%00")),
        *((400, api.post(runs, {key: "nonsense"})) for key in ("priority", "logical_time", "scope", "unknown")),
        *((400, api.post(runs, {"logical_time": when})) for when in ("0001-01-01", "9999-12-31T23:59:59-12:00")),
        *((400, api.post(runs, {"parameters": each})) for text in odd for each in ({"x": text}, {text: "x"})),
        *((400, api.post(runs, {"worker_group": text})) for text in odd),
        (400, api.post("/api/workflows/w/backfills", {"times": ["2025-01-01"], "parallel": -1})),
        *((400, api.post("/api/workflows", body)) for body in ("{", [], {"workflows": [1]}, {"workflows": [{}]})),
        (400, api.post("/api/workflows", {"workflows": [document(shell("a", "true", "a"))]})),
        (400, api.post("/api/workflows", {"workflows": [document() | {"files": {"a": "*"}}]})),
        (400, api.request("PUT", "/api/resources/pool/db", {"size": -1})),
        (400, api.request("PUT", "/api/resources/channel/ops", {"url": "nowhere://x"})),
        (400, api.request("PUT", "/api/resources/connection/db", {"url": f"postgresql://u:{PASSWORD}@127.0.0.1/db"})),
    ]

    assert [(reply.status, reply.json["status"]) for _, reply in replies] == [(status, "fail") for status, _ in replies]


def test_a_definition_is_checked_without_a_look_at_the_servers_files_or_variables(api):
    by_path = document({"name": "a", "task_type": "SeaTunnel", "job": __file__}, name="paths")
    assert api.post("/api/workflows", {"workflows": [by_path]}).status == 400

    steps = shell("a", "cat note; echo '$ENV{QANAT_HOME}'", resource_list=["note"])
    send(api, document(steps, name="files") | {"files": {"note": base64.b64encode(b"sent along\n").decode()}})
    wait_for(api, run := start(api, "files"), "FINISHED")

    assert "sent along\n" in (log := api.get(f"/api/jobs/{run}/log").text)
    assert "$ENV{QANAT_HOME}" in log


def test_secrets_are_in_no_reply_and_no_log(api):
    for kind, settings in {
        "channel": {"url": f"json://127.0.0.1:1/{PASSWORD}"},
        "environment": {"script": f"export TOKEN={PASSWORD}"},
        "project": {"param": {"db_password": PASSWORD}},
    }.items():
        api.request("PUT", f"/api/resources/{kind}/secretive", settings).ok()
        api.get(f"/api/resources/{kind}").ok()
    send(api, document(shell("a", "echo ${db_password} $QANAT_PARAM_TOKEN; false"), name="tells", project="secretive"))

    run = start(api, "tells", parameters={"token": f"{PASSWORD}2"})

    assert wait_for(api, run, "FAILED")["parameters"] == {"token": "******"}
    assert "****** ******" in api.get(f"/api/jobs/{run}/log").text


def test_variables_and_outputs_that_sound_like_secrets_are_masked(api):
    api.request("PUT", "/api/resources/environment/e", {"script": f"A=plain; export DB_PASSWORD='{PASSWORD}'"}).ok()
    first = shell("a", 'echo "#{setValue(token=made-up)}"', output_params={"token": ""})
    second = shell("b", "echo $A $DB_PASSWORD $API_TOKEN ${token}; false", "a", environment_name="e")
    send(api, document(first, second, name="masked"))

    error = wait_for(api, run := start(api, "masked"), "FAILED")["error"]

    assert error.endswith("plain ****** ****** ******")
    assert "made-up" not in api.get(f"/api/jobs/{run}/log").text


def test_a_caller_that_speaks_for_somebody_else_may_start_runs_and_may_not_define(api):
    send(api, document(name="guarded"))
    headers = RELAYED

    refused = [
        api.post("/api/workflows", {"workflows": [document(name="other")]}, headers=headers),
        api.request("PUT", "/api/resources/environment/e", {"script": "id"}, headers=headers),
        api.request("DELETE", "/api/workflows/guarded", headers=headers),
    ]

    assert [(reply.status, "QANAT_ALLOW_CODE" in reply.text) for reply in refused] == [(403, True)] * 3
    assert api.post("/api/workflows/guarded/runs", headers=headers).status == 200


def test_a_server_that_allows_code_takes_definitions_from_any_caller(qanat, serve):
    qanat.env["QANAT_ALLOW_CODE"] = "true"

    assert serve().post("/api/workflows", {"workflows": [document()]}, headers=RELAYED).status == 200
