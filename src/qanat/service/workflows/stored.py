"""Workflows through the store. Commands use this when they call no server, and servers when they are called."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from qanat.control.workflows.facts import Facts
from qanat.model.json import Json
from qanat.model.workflows import ResourceKind, WorkflowView
from qanat.service.access import callers
from qanat.service.alerts.listing import entry_of
from qanat.service.owners import end_abandoned_runs
from qanat.service.workflows import backfills, catalog, launching, operating, privilege, reports, resources, shapes
from qanat.service.workflows.interface import Workflows
from qanat.service.workflows.shapes import Named, WorkflowRun
from qanat.store.opening import Store
from qanat.store.sealing import only_looking
from qanat.workflows.definition import Bundle
from qanat.workflows.fields import name_of


class StoredWorkflows(Workflows):
    def __init__(
        self,
        store: Store,
        hurry_leader: Callable[[], None] = lambda: None,
        clock: Callable[[], float] = time.time,
        note: callers.Note = callers.note,
    ) -> None:
        self._note = note
        self._store = store
        self._facts = Facts(store)
        self._hurry_leader = hurry_leader
        self._clock = clock

    @property
    def facts(self) -> Facts:
        """It keeps the definitions that have been read."""
        return self._facts

    def apply(self, bundles: Sequence[Bundle]) -> shapes.Applied:
        applied = catalog.apply(self._store, bundles, self._clock())
        for entry in applied["workflows"]:
            self._note("apply", f"{_title(entry)}, version {entry['version']}")
        return applied

    def listing(self, project: str | None) -> list[shapes.WorkflowEntry]:
        return list(map(catalog.entry_of, self._store.workflows.matching(None, project and name_of(project))))

    def details(self, named: Named) -> shapes.WorkflowDetails:
        with only_looking():
            return catalog.details_of(self._store, catalog.find(self._store, named))

    def switch(self, named: Named, is_on: bool, only_schedule: bool) -> shapes.WorkflowEntry:
        if is_on:
            self._require_leave_to_run(named)
        entry = catalog.entry_of(catalog.switch(self._store, named, is_on, only_schedule, self._clock()))
        self._note("put online" if is_on else "take offline", _title(entry) + ", its schedule" * only_schedule)
        return entry

    def delete(self, named: Named) -> shapes.WorkflowEntry:
        end_abandoned_runs(self._store)
        self._store.workflows.delete(workflow := catalog.find(self._store, named))
        self._note("delete", _title(entry := catalog.entry_of(workflow)))
        return entry

    def start(self, named: Named, request: shapes.StartRequest, key: str | None) -> WorkflowRun:
        self._require_leave_to_run(named)
        end_abandoned_runs(self._store)
        run = launching.start(self._store, named, request, key, self._clock())
        self._note("start", run.title)
        return self._after_change(run.id)

    def backfill(self, named: Named, request: shapes.BackfillRequest, key: str | None) -> list[WorkflowRun]:
        self._require_leave_to_run(named)
        if request.dependents != "none":
            callers.require(callers.Need.ADMIN, "a backfill of other workflows too")
        end_abandoned_runs(self._store)
        first = backfills.backfill(self._store, named, request, key, self._clock())
        self._note("backfill", first.title)
        self._hurry_leader()
        return self.runs_of_backfill(str(first.job_id))

    def runs(
        self, named: Named | None, limit: int, offset: int = 0, *, project: str | None = None
    ) -> list[WorkflowRun]:
        end_abandoned_runs(self._store)
        workflow_id = None if named is None else catalog.find(self._store, named).id
        with only_looking():
            return self._shown(self._store.courses.newest(workflow_id, project and name_of(project), limit, offset))

    def runs_of_backfill(self, backfill: str) -> list[WorkflowRun]:
        end_abandoned_runs(self._store)
        with only_looking():
            return self._shown(self._store.courses.of_backfill(backfill))

    def report(self, run_id: int, with_steps: bool = True) -> shapes.WorkflowReport:
        run = reports.find_run(self._store, run_id)
        with only_looking():
            return reports.report(self._store, self._facts, run, with_steps, self._clock())

    def operate(self, run_id: int, operation: shapes.Operation, request: shapes.OperationRequest) -> WorkflowRun:
        run = reports.find_run(self._store, run_id)
        if operation not in ("pause", "stop"):
            course = self._store.courses.view(run.id).course
            privilege.require_leave_to_run(self._store, self._facts, course.workflow_id, course.version)
        operating.operate(self._store, self._facts, run, operation, request, self._clock())
        self._note(operation, ", ".join((run.title, *request.steps)))
        return self._after_change(run.id)

    def resources(self, kind: ResourceKind) -> list[shapes.ResourceEntry]:
        return resources.listing(self._store, kind)

    def put_resource(self, kind: ResourceKind, name: str, settings: Json) -> shapes.ResourceEntry:
        entry = resources.put(self._store, kind, name, settings)
        self._note("set", f"{kind} {entry['name']}")
        return entry

    def delete_resource(self, kind: ResourceKind, name: str) -> shapes.ResourceEntry:
        entry = resources.delete(self._store, kind, name)
        self._note("delete", f"{kind} {entry['name']}")
        return entry

    def alerts(self, limit: int) -> list[shapes.AlertEntry]:
        return list(map(entry_of, self._store.outbox.newest(limit)))

    def _require_leave_to_run(self, named: Named) -> None:
        if not callers.may(callers.Need.ADMIN):
            workflow = catalog.find(self._store, named)
            privilege.require_leave_to_run(self._store, self._facts, workflow.id, workflow.version)

    def _after_change(self, run_id: str) -> WorkflowRun:
        self._hurry_leader()
        return self._shown([self._store.courses.view(run_id)])[0]

    def _shown(self, views: Sequence[WorkflowView]) -> list[WorkflowRun]:
        return reports.runs_of(self._store, self._facts, views, self._clock())


def _title(entry: shapes.WorkflowEntry) -> str:
    return f"workflow {entry['name']} of {entry['project']}"
