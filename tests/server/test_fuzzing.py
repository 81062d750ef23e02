"""Schemathesis, seeded, on every route and page that starts no job."""

import os
import re

import pytest
import requests
import schemathesis
from fastapi import FastAPI
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from qanat.server import console
from tests.support.api import fake_job
from tests.support.workflows import document, send, start, wait_for

IS_SOAK = bool(os.environ.get("QANAT_TEST_SOAK"))
EXAMPLES = 200 if IS_SOAK else 12
STARTS_WORK = re.compile(
    r"POST (/submit-job.*|/api/jobs(/{id}/resume)?|/api/workflows(/.*/(runs|backfills|online))?|/api/workflow-runs/.*"
    r"|/ui/(submit.*|jobs/.*/(resume|again)|workflow/(run|backfill|online)|runs/.*))"
)
PRESCRIBED = re.compile(r"POST /stop-jobs? .*not running, save point failed|POST /encrypt-config .*")
"""SeaTunnel answers 500 to a savepoint of a job that is not running, and to an invalid job."""


def console_schema():
    app = FastAPI()
    for part in console.PARTS[1:]:
        app.include_router(part.router, prefix="/ui")
    return app.openapi()


def operations_of(*schemas):
    for schema in schemas:
        for found in schemathesis.openapi.from_dict(schema).get_all_operations():
            operation = found.ok()
            # The v1 paths lead to the same functions.
            if not STARTS_WORK.fullmatch(operation.label) and (IS_SOAK or "/hazelcast/" not in operation.path):
                yield operation


@pytest.mark.timeout(3600 if IS_SOAK else 300)
@pytest.mark.parametrize("store", ["postgres", "sqlite"] if IS_SOAK else ["postgres"])
def test_no_request_causes_a_server_error_but_those_that_seatunnel_prescribes(qanat, serve, new_database, store):
    qanat.env |= {"QANAT_AUTH": "ops:open-sesame"}
    if store == "postgres":  # It refuses more values than SQLite does.
        qanat.env["QANAT_STORE"] = new_database(store).store_url
    api = serve()
    api.wait_for(job := api.submit(fake_job()), "FINISHED")
    send(api, document())
    wait_for(api, run := start(api), "FINISHED")
    session, errors, statuses = requests.Session(), {}, set()
    session.auth, session.trust_env = ("ops", "open-sesame"), False

    for operation in operations_of(api.get("/openapi.json").ok(), console_schema()):
        modes = [operation.as_strategy(mode) for mode in schemathesis.GenerationMode]

        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.one_of(modes), st.sampled_from([None, job, run]))
        def call(case, known_id):
            if known_id:  # Or hardly any request would get past "unknown".
                ids = (name for name in case.path_parameters if "id" in name.lower())
                case.path_parameters |= dict.fromkeys(ids, known_id)
            reply = case.call(api.url, session, allow_redirects=False)
            statuses.add(reply.status_code)
            is_prescribed = PRESCRIBED.match(f"{case.operation.label} {reply.text}") and "unexpected" not in reply.text
            if reply.status_code >= 500 and not is_prescribed:
                errors[case.operation.label] = reply.request.url, reply.request.body, reply.text[:300]

        call()

    assert errors == {}
    assert {200, 400, 404} <= statuses
