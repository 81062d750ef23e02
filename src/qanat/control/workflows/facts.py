"""What a decision about a workflow may look up. Nothing here writes.

A run may have 20,000 steps, so a decision is not handed all the rows: it asks for the few that it needs.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from qanat.model import ids
from qanat.model.environment import inherited
from qanat.model.errors import UnknownName
from qanat.model.json import Json
from qanat.model.keys import MissingKey
from qanat.model.needs import Policy
from qanat.model.records import Run, RunView
from qanat.model.values import Values
from qanat.model.workflows import Course, ResourceKind, Step, Ticket, Workflow, WorkflowView
from qanat.store.opening import Store
from qanat.store.sealing import only_looking
from qanat.workflows.definition import Definition

_DEFINITIONS_KEPT = 4096


class Facts:
    def __init__(self, store: Store, policy: Policy | None = None) -> None:
        self._store = store
        self.policy = policy or Policy()
        self.environment = inherited()
        self._kept_version = lru_cache(_DEFINITIONS_KEPT)(self._read_version)
        self._drawn_at, self._job_ids = 0.0, ids.job_ids(0)

    def version(self, workflow_id: str, version: int) -> Definition:
        """A stored version never changes, so it is kept. An outline must not be, or it might be acted on."""
        with suppress(MissingKey), only_looking(False):
            return self._kept_version(workflow_id, version)
        return self._read_version(workflow_id, version)

    def _read_version(self, workflow_id: str, version: int) -> Definition:
        return Definition.from_json(self._store.workflows.definition(workflow_id, version))

    def definition(self, course: Course) -> Definition:
        return self.version(course.workflow_id, course.version)

    def file(self, course: Course, name: str) -> bytes | None:
        digest = self.definition(course).files.get(name)
        return None if digest is None else self._store.workflows.content(course.workflow_id, digest)

    def workflow(self, name: str, project: str) -> Workflow | None:
        return next(iter(self._store.workflows.matching(name, project)), None)

    def resource(self, kind: ResourceKind, name: str) -> Json:
        return self._store.resources.get(kind, name)

    def connections(self) -> dict[str, Json]:
        return self._store.resources.all(ResourceKind.CONNECTION)

    def required(self, kind: ResourceKind, name: str) -> Json:
        if (body := self.resource(kind, name)) is None:
            raise UnknownName(f"there is no {kind} named {name}", fix=f"make it with `qanat {kind} set`")
        return body

    def new_job_id(self, now: float) -> int:
        if now != self._drawn_at:
            self._drawn_at, self._job_ids = now, ids.job_ids(now)
        return next(self._job_ids)

    def run(self, run_id: str | None) -> Run | None:
        return None if run_id is None else self._store.runs.get(run_id)

    def tasks_of(self, run: Run) -> RunView:
        return self._store.runs.view(run.id)

    def course_of(self, run: Run) -> WorkflowView:
        return self._store.courses.view(run.id)

    def plan_of(self, run: Run) -> Json:
        return self._store.runs.plan(run.id)

    def outputs_of(self, child: Run) -> Values:
        return self._store.courses.outputs_of(child)

    def ended_children(self, run: Run, limit: int) -> list[Run]:
        return self._store.courses.ended_children(run.id, limit)

    def steps(self, run: Run, numbers: Sequence[int] | None = None) -> dict[int, Step]:
        return self._store.steps.all(run.id) if numbers is None else self._store.steps.numbered(run.id, numbers)

    def due_steps(self, run: Run, now: float, limit: int) -> dict[int, Step]:
        return self._store.steps.due(run.id, now, limit)

    def active_steps(self, run: Run, limit: int) -> dict[int, Step]:
        return self._store.steps.active(run.id, limit)

    def outlook(self, run: Run, apart_from: Sequence[int]) -> tuple[bool, float | None]:
        return self._store.steps.outlook(run.id, apart_from)

    def tickets(self, run: Run, step: int) -> dict[str, Ticket]:
        return self._store.tickets.of(run.id, step)

    def runs_before(self, ticket: Ticket, limit: int, *, unless_stopping: bool = False) -> list[Run]:
        return self._store.tickets.runs_before(ticket, limit, unless_stopping=unless_stopping)

    def latest_run(self, workflow: Workflow, period: tuple[float, float], made_before: float) -> WorkflowView | None:
        return self._store.courses.latest_within(workflow.id, *period, made_before)

    def is_first(self, view: WorkflowView) -> bool:
        return self._store.courses.is_first(view)
