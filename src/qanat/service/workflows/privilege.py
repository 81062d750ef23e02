"""Setting a workflow going takes an admin if it runs code, and otherwise only the right to submit."""

from __future__ import annotations

from collections.abc import Iterator

from qanat.control.workflows.facts import Facts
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
        is_in_a_file = any(b"python" in content.replace(b"\0", b"").lower() for content in contents)
        for step in definition.tasks:
            is_in_its_job = isinstance(step, SeaTunnel) and (is_in_a_file or "python" in repr(step).lower())
            if step.flag and (isinstance(step, Shell | Python) or is_in_its_job):
                yield f"{step.name} of {definition.workflow.name}"
        due += [(called.id, called.version) for names in definition.called if (called := facts.workflow(*names))]
