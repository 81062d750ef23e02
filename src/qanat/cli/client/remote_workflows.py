"""Workflows through a server's /api routes."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote

from qanat.cli.client.queries import query_of
from qanat.cli.client.transport import Request, Transport
from qanat.model.json import Json
from qanat.model.records import RunState
from qanat.model.workflows import ResourceKind
from qanat.service.workflows import shapes
from qanat.service.workflows.interface import Workflows
from qanat.service.workflows.shapes import Named, WorkflowRun

if TYPE_CHECKING:
    from qanat.workflows.definition import Bundle


class HttpWorkflows(Workflows):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def apply(self, bundles: Sequence[Bundle]) -> shapes.Applied:
        from qanat.service.workflows.portable import bundles_to_json

        return cast(shapes.Applied, self._ask("POST", "workflows", "warnings", bundles_to_json(bundles)))

    def listing(self, project: str | None) -> list[shapes.WorkflowEntry]:
        return self._list("workflows", "workflows", project=project)

    def details(self, named: Named) -> shapes.WorkflowDetails:
        return cast(shapes.WorkflowDetails, self._ask("GET", _path(named), "versions", project=named.project))

    def switch(self, named: Named, is_on: bool, only_schedule: bool) -> shapes.WorkflowEntry:
        path = f"{_path(named)}/{'online' if is_on else 'offline'}"
        return cast(
            shapes.WorkflowEntry, self._ask("POST", path, "online", project=named.project, schedule=only_schedule)
        )

    def delete(self, named: Named) -> shapes.WorkflowEntry:
        return cast(shapes.WorkflowEntry, self._ask("DELETE", _path(named), "online", project=named.project))

    def start(self, named: Named, request: shapes.StartRequest, key: str | None) -> WorkflowRun:
        return _run(self._ask("POST", f"{_path(named)}/runs", "state", asdict(request), key, project=named.project))

    def backfill(self, named: Named, request: shapes.BackfillRequest, key: str | None) -> list[WorkflowRun]:
        answer = self._ask("POST", f"{_path(named)}/backfills", "runs", asdict(request), key, project=named.project)
        return list(map(_run, answer["runs"]))

    def runs(
        self, named: Named | None, limit: int, offset: int = 0, *, project: str | None = None
    ) -> list[WorkflowRun]:
        which = {"workflow": named.name, "project": named.project} if named else {"project": project}
        return list(map(_run, self._list("workflow-runs", "runs", limit=limit, offset=offset, **which)))

    def runs_of_backfill(self, backfill: str) -> list[WorkflowRun]:
        return list(map(_run, self._list("workflow-runs", "runs", backfill=backfill)))

    def report(self, run_id: int, with_steps: bool = True) -> shapes.WorkflowReport:
        return cast(shapes.WorkflowReport, _run(self._ask("GET", f"workflow-runs/{run_id}", "steps", steps=with_steps)))

    def operate(self, run_id: int, operation: shapes.Operation, request: shapes.OperationRequest) -> WorkflowRun:
        return _run(self._ask("POST", f"workflow-runs/{run_id}/{operation}", "state", asdict(request)))

    def resources(self, kind: ResourceKind) -> list[shapes.ResourceEntry]:
        return self._list(f"resources/{kind}", "resources")

    def put_resource(self, kind: ResourceKind, name: str, settings: Json) -> shapes.ResourceEntry:
        return cast(shapes.ResourceEntry, self._ask("PUT", f"resources/{kind}/{_quoted(name)}", "settings", settings))

    def delete_resource(self, kind: ResourceKind, name: str) -> shapes.ResourceEntry:
        return cast(shapes.ResourceEntry, self._ask("DELETE", f"resources/{kind}/{_quoted(name)}", "settings"))

    def alerts(self, limit: int) -> list[shapes.AlertEntry]:
        return self._list("alerts", "alerts", limit=limit)

    def _list(self, path: str, name: str, **query: Any) -> list[Any]:
        return cast(list[Any], self._ask("GET", path, name, **query)[name])

    def _ask(
        self, method: str, path: str, expected: str, body: Json = None, key: str | None = None, **query: Any
    ) -> Json:
        """`expected` is a key that the answer must have."""
        content = None if body is None else json.dumps(body, separators=(",", ":")).encode()
        request = Request(method, f"/api/{path}{query_of(query)}", content, {"Idempotency-Key": key} if key else {})
        return self._transport.json(request, frozenset({expected}))


def _path(named: Named) -> str:
    return f"workflows/{_quoted(named.name)}"


def _quoted(name: str) -> str:
    return quote(name, safe="", errors="replace")


def _run(answer: Json) -> WorkflowRun:
    return cast(WorkflowRun, answer | {"state": RunState(answer["state"])})
