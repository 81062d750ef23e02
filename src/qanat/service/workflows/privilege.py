"""Setting a workflow going takes an admin if it runs code, and otherwise only the right to submit."""

from __future__ import annotations

from collections.abc import Iterator

from qanat.control.workflows.facts import Facts
from qanat.model.workflows import ResourceKind
from qanat.service.access.callers import Need, may, require
from qanat.store.opening import Store
from qanat.workflows.steps import Python, SeaTunnel, Shell


def require_leave_to_run(store: Store, facts: Facts, workflow_id: str, version: int) -> None:
    if not may(Need.ADMIN) and (step := next(_steps_with_code(store, facts, workflow_id, version), None)):
        require(Need.ADMIN, f"the step {step} may run code, so setting this workflow going")


def _steps_with_code(store: Store, facts: Facts, workflow_id: str, version: int) -> Iterator[str]:
    """A job's text is whole only once its parameters are known, so one that mentions Python is taken to run it."""
    due, seen = [(workflow_id, version)], set()
    while due:
        if (current := due.pop()) in seen:
            continue
        seen.add(current)
        definition = facts.version(*current)
        contents = (store.workflows.content(current[0], digest) for digest in definition.files.values())
        parameters = definition.workflow.param, facts.resource(ResourceKind.PROJECT, definition.workflow.project)
        is_beside_steps = _mentions_python(parameters) or any(_mentions_python(c.replace(b"\0", b"")) for c in contents)
        for step in definition.tasks:
            is_in_its_job = isinstance(step, SeaTunnel) and (is_beside_steps or _mentions_python(step))
            if step.flag and (isinstance(step, Shell | Python) or is_in_its_job):
                yield f"{step.name} of {definition.workflow.name}"
        due += [(called.id, called.version) for names in definition.called if (called := facts.workflow(*names))]


def _mentions_python(anything: object) -> bool:
    return "python" in repr(anything).lower()
