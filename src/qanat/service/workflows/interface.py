"""What can be done with workflows, through the store or through a server."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from qanat.model.json import Json
from qanat.model.workflows import ResourceKind
from qanat.service.workflows import shapes
from qanat.service.workflows.shapes import Named, WorkflowRun

if TYPE_CHECKING:
    from qanat.workflows.definition import Bundle


class Workflows(Protocol):
    def apply(self, bundles: Sequence[Bundle]) -> shapes.Applied:
        """All or none."""

    def listing(self, project: str | None) -> list[shapes.WorkflowEntry]: ...

    def details(self, named: Named) -> shapes.WorkflowDetails: ...

    def switch(self, named: Named, is_on: bool, only_schedule: bool) -> shapes.WorkflowEntry: ...

    def delete(self, named: Named) -> shapes.WorkflowEntry: ...

    def start(self, named: Named, request: shapes.StartRequest, key: str | None) -> WorkflowRun:
        """A request that repeats a key returns the first one's run."""

    def backfill(self, named: Named, request: shapes.BackfillRequest, key: str | None) -> list[WorkflowRun]: ...

    def runs(
        self, named: Named | None, limit: int, offset: int = 0, *, project: str | None = None
    ) -> list[WorkflowRun]:
        """Newest first. Without `named`, those of every workflow, or of every one in `project`."""

    def runs_of_backfill(self, backfill: str) -> list[WorkflowRun]:
        """In the order in which they run."""

    def report(self, run_id: int, with_steps: bool = True) -> shapes.WorkflowReport: ...

    def operate(self, run_id: int, operation: shapes.Operation, request: shapes.OperationRequest) -> WorkflowRun: ...

    def resources(self, kind: ResourceKind) -> list[shapes.ResourceEntry]: ...

    def put_resource(self, kind: ResourceKind, name: str, settings: Json) -> shapes.ResourceEntry: ...

    def delete_resource(self, kind: ResourceKind, name: str) -> shapes.ResourceEntry: ...

    def alerts(self, limit: int) -> list[shapes.AlertEntry]:
        """Newest first."""
