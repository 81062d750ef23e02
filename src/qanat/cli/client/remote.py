"""The client of a server's /api routes. It loads neither the store nor the planner."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, cast
from urllib.parse import urlencode

from qanat.cli.client.interface import Client
from qanat.cli.client.members import member_of
from qanat.cli.client.queries import query_of
from qanat.cli.client.remote_administration import HttpAdministration
from qanat.cli.client.transport import Request, Transport
from qanat.jobfile.portable import document_to_json
from qanat.model.credentials import Bearer
from qanat.model.errors import TransientError, UnknownJob
from qanat.model.json import Json
from qanat.model.records import MAX_JOB_ID, RunState, StopKind
from qanat.service.access.interface import Administration
from qanat.service.shapes import CursorEntry, Explanation, Job, NodeReport, Order, Receipt, Report, Server, Which

if TYPE_CHECKING:
    from qanat.service.workflows.interface import Workflows

_STATUS_SECONDS = 15
_LEASE_SECONDS = 3
"""Short, so that a frozen server is passed over while the lease still holds."""


class HttpClient(Client):
    """A job's state is a `RunState`. Other enums arrive as text, so compare them with `==`."""

    def __init__(
        self,
        urls: Sequence[str],
        credentials: tuple[str, str] | Bearer | None = None,
        connect_seconds: float = 5,
        setting: str = "QANAT_SERVER",
    ) -> None:
        """`connect_seconds` is for each server. `setting` is where the user wrote the URLs, for errors to name."""
        self._transport = Transport([member_of(url, credentials, setting) for url in urls], connect_seconds, setting)

    @cached_property
    def workflows(self) -> Workflows:
        from qanat.cli.client.remote_workflows import HttpWorkflows

        return HttpWorkflows(self._transport)

    @property
    def administration(self) -> Administration:
        return HttpAdministration(self._transport)

    def server(self) -> Server:
        try:
            return cast(Server, self._transport.json(Request("GET", "/api/server"), Server.__required_keys__))
        except UnknownJob:
            raise self._transport.not_qanat(detail=", or not under this path") from None

    def nodes(self) -> list[NodeReport]:
        with self._sure_of_the_server():
            answer = self._transport.json(Request("GET", "/api/workers"), frozenset({"workers"}))
        return cast(list[NodeReport], answer["workers"])

    def drain(self, name: str, grace_seconds: float) -> NodeReport:
        query = urlencode({"name": name, "grace": grace_seconds}, errors="backslashreplace")
        with self._sure_of_the_server():
            answer = self._transport.json(Request("POST", f"/api/workers/drain?{query}"), NodeReport.__required_keys__)
        return cast(NodeReport, answer)

    def stop(self, job_id: int, kind: StopKind, run: str | None = None) -> Job:
        request = Request("POST", _path(job_id, "/stop", kind=kind.value, run=run))
        return cast(Job, self._ask(request, Job.__required_keys__))

    def jobs(self, which: Which = "all", limit: int | None = None, offset: int = 0) -> list[Job]:
        query = urlencode({"which": which, "limit": limit or MAX_JOB_ID, "offset": offset})
        return cast(list[Job], self._ask(Request("GET", f"/api/jobs?{query}"), frozenset({"jobs"}))["jobs"])

    def status(self, job_id: int, run: str | None = None) -> Report:
        request = Request("GET", _path(job_id, run=run), seconds=_STATUS_SECONDS)
        return cast(Report, self._ask(request, Report.__required_keys__))

    def why(self, job_id: int) -> Explanation:
        return cast(Explanation, self._ask(Request("GET", _path(job_id, "/why")), Explanation.__required_keys__))

    def log(self, job_id: int) -> Iterator[bytes]:
        with self._sure_of_the_server():
            yield from self._transport.text(Request("GET", _path(job_id, "/log")))

    def cursors(self, name: str | None) -> list[CursorEntry]:
        return self._cursors("GET", name=name)

    def set_cursors(self, name: str, table: str, value: str, creates: bool) -> list[CursorEntry]:
        return self._cursors("PUT", name=name, table=table, value=value, create=json.dumps(creates))

    def reset_cursors(self, name: str, table: str | None) -> list[CursorEntry]:
        return self._cursors("DELETE", name=name, table=table)

    def _cursors(self, method: str, **query: str | None) -> list[CursorEntry]:
        with self._sure_of_the_server():
            answer = self._transport.json(Request(method, f"/api/cursors{query_of(query)}"), frozenset({"cursors"}))
        return cast(list[CursorEntry], answer["cursors"])

    def renew_lease(self, job_id: int, run: str) -> None:
        self._transport.json(Request("POST", _path(job_id, "/lease", run=run), seconds=_LEASE_SECONDS))

    def close(self) -> None:
        """No connection outlives its request."""

    def _submit(self, order: Order, key: str) -> Receipt:
        body = {
            "job": document_to_json(order.document),
            "id": order.job_id,
            "name": order.name,
            "priority": order.priority,
            "resume": order.is_resume,
            "lease": order.has_client,
        }
        return self._accepted("/api/jobs", json.dumps(body, separators=(",", ":")).encode(), key)

    def _resume(self, job_id: int, snapshots: Sequence[str], key: str) -> Receipt:
        query = f"?{urlencode({'snapshot': snapshots}, doseq=True)}" if snapshots else ""
        return self._accepted(_path(job_id, "/resume") + query, None, key)

    def _accepted(self, path: str, body: bytes | None, key: str) -> Receipt:
        request = Request("POST", path, body, {"Idempotency-Key": key})
        return cast(Receipt, self._ask(request, Receipt.__required_keys__))

    def _ask(self, request: Request, keys: frozenset[str]) -> Json:
        with self._sure_of_the_server():
            answer = self._transport.json(request, keys)
        for job in answer.get("jobs", [answer]):
            job["state"] = RunState(job["state"])
        return answer

    @contextmanager
    def _sure_of_the_server(self) -> Iterator[None]:
        """A 404 means an unknown job only from a server that has our routes."""
        try:
            yield
        except UnknownJob:
            with suppress(TransientError):
                self.server()
            raise


def _path(job_id: int, action: str = "", **query: str | None) -> str:
    return f"/api/jobs/{job_id}{action}{query_of(query)}"
