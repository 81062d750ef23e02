"""How a supervisor treats an attempt: all that differs between a job's task and a workflow's step."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from qanat.model.assignment import Assignment
from qanat.model.records import AttemptState, Outcome, RunKind
from qanat.model.step_order import StepOrder
from qanat.plan.model import Settings
from qanat.plan.plugins import slow_imports
from qanat.plan.stored import plan_from_json
from qanat.runtime.steps.kinds import ATTEMPT_MODULE, KINDS

_NO_STALL_TIMEOUT = Settings(stall_timeout_seconds=math.inf)


@dataclass(frozen=True)
class Terms:
    log_id: str
    origin: str
    """Of its lines in the log."""
    work: str
    secrets: tuple[str, ...] = field(repr=False)
    settings: Settings
    slow_imports: Callable[[], Iterable[str]]
    needs_settling: bool = True
    """After an unclean end."""
    fails_cleanly: bool = False
    kind: RunKind = RunKind.JOB

    def leaves_process_sound(self, outcome: Outcome) -> bool:
        """Otherwise a thread may still be blocked in a driver."""
        if self.kind is RunKind.PREVIEW:  # It leaves its readers in mid-stream.
            return False
        has_failed_cleanly = self.fails_cleanly and outcome.state is AttemptState.FAILED and outcome.is_settled is True
        return outcome.state is AttemptState.SUCCEEDED or has_failed_cleanly


def terms_of(assignment: Assignment) -> Terms:
    attempt = assignment.attempt
    if assignment.kind is not RunKind.STEP:
        plan = plan_from_json(assignment.plan)
        return Terms(
            attempt.run_id,
            attempt.label,
            assignment.phase,
            plan.secrets,
            plan.settings,
            lambda: slow_imports(plan),
            kind=assignment.kind,
        )
    order = StepOrder.from_json(assignment.plan)
    kind = KINDS[order.step["task_type"]]
    return Terms(
        log_id=order.workflow_run_id,
        origin=f"step {order.step['name']}",
        work=order.step["task_type"],
        secrets=tuple(order.secrets),
        settings=_NO_STALL_TIMEOUT,
        slow_imports=lambda: (ATTEMPT_MODULE, kind.module, *_drivers_of(order)),
        needs_settling=kind.needs_settling,
        fails_cleanly=True,
        kind=RunKind.STEP,
    )


def _drivers_of(order: StepOrder) -> Iterable[str]:
    if not order.connection:
        return ()
    from qanat.workflows.resources import Connection  # Only a Sql step should wait for the Jdbc connector's import.

    return Connection.model_validate(order.connection).options(None).slow_imports()
